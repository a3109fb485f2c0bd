import { countTokens, type TokenCounter } from "../../budget/counter.js";
import { mediaTokensOf, Sizer } from "../../budget/sizer.js";
import type { PruningInput } from "../../config/config.js";
import { resolveConfig } from "../../config/resolve-config.js";
import { ThreadkeepError } from "../../shared/error.js";
import { sumOf } from "../../shared/numbers.js";
import type { Entry } from "../../transcript/entry.js";
import type { ModelMessage } from "../../transcript/message.js";
import { applyChange, type Change } from "../edit.js";
import { buildView, type Item } from "../view.js";
import { planImageCleanup } from "./image-cleanup.js";
import { planPruning } from "./prune-results.js";

/** The options of `pruneToolResults`. */
export interface PruneOptions extends Omit<PruningInput, "mode" | "ttl"> {
  /** In tokens. */
  contextWindow: number;
  tokenCounter?: TokenCounter;
}

/** Both stages of pruning, at once and with no clock. The messages given are not changed. */
export function pruneToolResults(messages: readonly ModelMessage[], options: PruneOptions): ModelMessage[] {
  if (!(options?.contextWindow > 0)) {
    throw new ThreadkeepError("INVALID_ARGUMENT", "Give pruneToolResults a contextWindow: a number of tokens above 0.");
  }
  const { contextWindow, tokenCounter = countTokens, ...contextPruning } = options;
  const { config } = resolveConfig({ contextPruning }, {});
  const sizer = new Sizer(tokenCounter);
  const sizeOf = ({ message }: Item): number => sizer.message(message) + mediaTokensOf(message);
  const view = buildView(messages.map(entryOf));
  const tokens = sumOf(view.items, sizeOf);
  return edited(messages, planPruning({ view, sizeOf, tokens }, contextWindow, config.contextPruning));
}

/** Replaces the images in all but the current turn and the three before it. The messages given are not changed. */
export function cleanUpImages(messages: readonly ModelMessage[]): ModelMessage[] {
  // Plain messages have no edits to replay, and a view would bring most of the library into a bundle.
  const items = messages.map((given, index): Item => {
    const message = { ...given };
    return { entry: entryOf(given, index), index, follows: index - 1, stored: message, message, unanswered: 0 };
  });
  return edited(messages, planImageCleanup({ items, withMedia: [] }));
}

/** With a copy, because what is known of a message is remembered by its identity, and a host may change its own. */
function entryOf(message: ModelMessage, at: number): Entry {
  return { type: "message", id: String(at), timestamp: "", message: { ...message } };
}

function edited(messages: readonly ModelMessage[], planned: readonly Change[]): ModelMessage[] {
  const changes = new Map(planned.map((change) => [change.id, change]));
  return messages.map((message, at) => {
    const change = changes.get(String(at));
    return change ? applyChange(message, change) : message;
  });
}
