import type { Observation } from "../../budget/calibration.js";
import { type SilentOverflow, silentOverflowIn } from "../../budget/silent-overflow.js";
import { cleanMessage } from "../../context/hygiene/clean-message.js";
import type { Survey } from "../../context/survey.js";
import { messagesOf, type View } from "../../context/view.js";
import { ThreadkeepError } from "../../shared/error.js";
import { sumOf } from "../../shared/numbers.js";
import type { RequestRecord } from "../../transcript/entry.js";
import {
  type AssistantMessage,
  promptTokens,
  type ToolCallBlock,
  textOf,
  toolCallsOf,
} from "../../transcript/message.js";
import { outgoingOf } from "../core/task.js";
import type { Outstanding } from "./request-pipeline.js";

const MOST_PREFIXES = 64;

const SIGNS: Record<SilentOverflow["sign"], string> = {
  "stop-reason": "it stopped at the end of the context window",
  "over-window": "its usage is above the context window",
  "no-output": "the prompt left it no room to say anything",
  truncated: "its usage shows that the server read only part of the prompt",
};

/** Whether the answer to a request is an overflow in disguise. */
export function overflowIn(
  answer: AssistantMessage,
  { task, survey, record, media }: Outstanding,
): SilentOverflow | undefined {
  return silentOverflowIn(answer, {
    window: task.model.contextWindow,
    counted: record.counted + media,
    plain: () => plainTokensOf(survey),
    earlier: survey.observations,
    prefixes: () => prefixesOf(survey.view, record),
    ratio: survey.calibration.added,
    isCompacted: outgoingOf(task, survey.view).isCompacted,
  });
}

function prefixesOf({ items, edits }: View, { model, frameHash }: RequestRecord): Observation[] {
  const prefixes: Observation[] = [];
  const lastEdit = edits.at(-1) ?? -1;
  for (let at = items.length - 1; at >= 0 && prefixes.length < MOST_PREFIXES; at--) {
    const item = items[at];
    const request = item?.entry.threadkeep?.request;
    if (!request || item.stored.role !== "assistant") continue;
    if (item.follows < lastEdit || request.model !== model || request.frameHash !== frameHash) break;
    const reported = promptTokens(item.stored.usage);
    if (reported > 0 && item.stored.usage?.prompt === undefined) prefixes.push({ counted: request.counted, reported });
  }
  return prefixes.reverse();
}

function plainTokensOf({ view, sizer, frame }: Survey): number {
  const argumentTokens = (call: ToolCallBlock): number => sizer.text(JSON.stringify(call.arguments ?? {}));
  const said = sumOf(
    messagesOf(view).map(cleanMessage),
    (message) => sizer.text(textOf(message)) + sumOf(toolCallsOf(message), argumentTokens),
  );
  return frame + said;
}

export function notAnAnswer({ sign }: SilentOverflow): ThreadkeepError {
  return new ThreadkeepError(
    "CONTEXT_OVERFLOW",
    `The answer was not stored, because ${SIGNS[sign]}. Pass this error to session.recover() for a request that fits.`,
  );
}
