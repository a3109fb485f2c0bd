import { type SilentOverflow, silentOverflowIn } from "../../budget/silent-overflow.js";
import { cleanMessage } from "../../context/hygiene/clean-message.js";
import type { Survey } from "../../context/survey.js";
import { messagesOf } from "../../context/view.js";
import { ThreadkeepError } from "../../shared/error.js";
import { sumOf } from "../../shared/numbers.js";
import { type AssistantMessage, type ToolCallBlock, textOf, toolCallsOf } from "../../transcript/message.js";
import type { Outstanding } from "./request-pipeline.js";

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
    ratio: survey.calibration.added,
  });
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
