import {
  modelMessageSchema,
  type ModelMessage as SdkMessage,
  type ToolApprovalResponse,
  type ToolResultPart,
} from "ai";
import { ThreadkeepError, type TurnOptions, type UserMessage } from "../../index.js";
import { accepted } from "../../shared/validate.js";
import { toUserMessage } from "./from-sdk.js";
import type { Settings } from "./sdk-types.js";

/** What a tool message says of the calls that wait. */
export interface Decision {
  responses: ToolApprovalResponse[];
  results: ToolResultPart[];
  /** Tells a redelivery. Set if the decision came with a `messageId`. */
  key: string | undefined;
}

export interface Input {
  /** What the turn stores first. */
  message: UserMessage | null;
  /** The same for the SDK, whose callbacks and tools are shown it. */
  prompt: SdkMessage;
  decision?: Decision;
}

/** The SDK refuses a call without messages, and drops this one. */
const NO_PROMPT: SdkMessage = { role: "tool", content: [] };

/** Reads the one new message in `prompt` or `messages`, if there is one. */
export async function inputOf({ prompt, messages }: Settings, { messageId, replace }: TurnOptions): Promise<Input> {
  if (prompt === undefined && messages === undefined) return { message: null, prompt: NO_PROMPT };
  const given = typeof prompt === "string" ? [{ role: "user" as const, content: prompt }] : (prompt ?? messages);
  const only = Array.isArray(given) && given.length === 1 && !(prompt && messages) ? given[0] : undefined;
  if (only?.role !== "user" && only?.role !== "tool") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "Give only the new message, as prompt or as the one item of messages: a user message, or a tool message with approvals or results. The session supplies the history. Leave both out to go on without a message.",
    );
  }
  accepted(modelMessageSchema.safeParse(only), "INVALID_MESSAGE", "AI SDK message");
  if (only.role === "user") return { message: toUserMessage(only), prompt: only };

  if (only.content.length === 0)
    throw new ThreadkeepError("INVALID_MESSAGE", "The tool message is empty. It needs an approval or a result.");
  if (replace !== undefined)
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "A tool message answers the calls that wait, so it takes no replace.",
    );
  const responses = only.content.filter((part) => part.type === "tool-approval-response");
  const results = only.content.filter((part) => part.type === "tool-result");
  // Chats that share a session may use the same message ids.
  const subjects = only.content.map((part) => (part.type === "tool-result" ? part.toolCallId : part.approvalId));
  const key = messageId === undefined ? undefined : JSON.stringify([messageId, ...subjects]);
  return { message: null, prompt: NO_PROMPT, decision: { responses, results, key } };
}
