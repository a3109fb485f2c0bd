import { countTokens, type TokenCounter } from "../../budget/counter.js";
import { mediaTokensOf, Sizer } from "../../budget/sizer.js";
import type { PruningInput } from "../../config/config.js";
import { resolveConfig } from "../../config/resolve-config.js";
import { ThreadkeepError } from "../../shared/error.js";
import { sumOf } from "../../shared/numbers.js";
import type { ModelMessage } from "../../transcript/message.js";
import { applyChange, type Change } from "../edit.js";
import { buildView, type Item, type View } from "../view.js";
import { planImageCleanup } from "./image-cleanup.js";
import { planPruning } from "./prune-results.js";

export interface PruneOptions extends Omit<PruningInput, "mode" | "ttl" | "stake"> {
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
  return edited(messages, (view) =>
    planPruning({ view, sizeOf, tokens: sumOf(view.items, sizeOf) }, contextWindow, config.contextPruning),
  );
}

/** Replaces the images in all but the current turn and the three before it. The messages given are not changed. */
export function cleanUpImages(messages: readonly ModelMessage[]): ModelMessage[] {
  return edited(messages, planImageCleanup);
}

function edited(messages: readonly ModelMessage[], plan: (view: View) => Change[]): ModelMessage[] {
  // Copies, because what is known of a message is remembered by its identity, and a host may change its own.
  const view = buildView(
    messages.map((message, at) => ({ type: "message", id: String(at), timestamp: "", message: { ...message } })),
  );
  const changes = new Map(plan(view).map((change) => [change.id, change]));
  return messages.map((message, at) => {
    const change = changes.get(String(at));
    return change ? applyChange(message, change) : message;
  });
}
