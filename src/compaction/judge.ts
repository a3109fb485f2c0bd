import { judgeReply } from "../context/silence.js";
import { type AssistantMessage, textOf, toolCallsOf, wasCutShort } from "../transcript/message.js";
import { withoutReasoningText } from "./reasoning.js";
import { isRefusalReason, isRefusalText } from "./refusal.js";
import { hasAnyHeading } from "./safeguard.js";

/** Each completes a sentence about the summary. */
export type Fault =
  | "was a refusal"
  | "was cut off"
  | "was a tool call"
  | "was blank"
  | "was the silent token"
  | "had none of the headings";

export type Judged = { text: string; fault?: undefined } | { text?: undefined; fault: Fault };

/**
 * Whether a model's answer, or the text of a plugin or a hook, may stand as a summary or as notes, and if so its text
 * without reasoning. `needsHeadings`: its writer was asked for safeguard mode's headings.
 */
export function judgeSummary(answer: AssistantMessage | string, needsHeadings: boolean = false): Judged {
  if (typeof answer !== "string") {
    if (isRefusalReason(answer.rawStopReason)) return { fault: "was a refusal" };
    if (wasCutShort(answer)) return { fault: "was cut off" };
    if (toolCallsOf(answer).length > 0) return { fault: "was a tool call" };
  }
  const said = withoutReasoningText(typeof answer === "string" ? answer : textOf(answer));
  const reply = judgeReply(said, { background: true });
  const text = reply.text.trim();
  if (reply.kind === "silent") return { fault: "was the silent token" };
  if (!/[\p{L}\p{N}]/u.test(text)) return { fault: "was blank" };
  if (hasAnyHeading(text)) return { text };
  if (isRefusalText(text)) return { fault: "was a refusal" };
  return needsHeadings ? { fault: "had none of the headings" } : { text };
}
