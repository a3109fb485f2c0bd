import { modelMessageSchema, type ToolApprovalResponse, type ToolResultPart, type UserModelMessage } from "ai";
import { type Session, ThreadkeepError, type UserMessage } from "../../index.js";
import { validate } from "../../shared/validate.js";
import { findPending, requireWaiting } from "./approvals.js";
import { toUserMessage } from "./from-sdk.js";
import type { Settings } from "./sdk-types.js";

interface Input {
  /** What the turn stores first. */
  message: UserMessage & { approvals?: ToolApprovalResponse[] };
  /** The same for the SDK, whose callbacks and tools are shown it. */
  prompt: UserModelMessage;
  results: ToolResultPart[];
}

/** Reads the one new message in `prompt` or `messages`. One that may be a duplicate is let through for the turn to judge. */
export async function inputOf({ prompt, messages }: Settings, session: Session, mayRepeat: boolean): Promise<Input> {
  const given = typeof prompt === "string" ? [{ role: "user" as const, content: prompt }] : (prompt ?? messages);
  const only = Array.isArray(given) && given.length === 1 && !(prompt && messages) ? given[0] : undefined;
  if (only?.role !== "user" && only?.role !== "tool") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "Give only the new message, as prompt or as the one item of messages: a user message, or a tool message with approvals or results. The session supplies the history.",
    );
  }
  validate(modelMessageSchema, only, "INVALID_MESSAGE", "AI SDK message");
  if (only.role === "user") return { message: await toUserMessage(only), prompt: only, results: [] };

  const responses = only.content.filter((part) => part.type === "tool-approval-response");
  const results = only.content.filter((part) => part.type === "tool-result");
  const found = await findPending(session, responses);
  if (!mayRepeat) requireWaiting(found, responses);
  const approvals = responses.map((part, index) => ({
    ...part,
    providerExecuted: found[index]?.call.providerExecuted,
  }));
  // A turn begins with a user message, so the decision is put into words.
  const content = [
    ...responses.map(
      ({ approved }, index) =>
        `[${approved ? "Approved" : "Denied"}: ${found[index]?.call.toolName ?? "a lapsed request"}]`,
    ),
    ...results.map(({ toolName }) => `[Result supplied: ${toolName}]`),
  ].join("\n");
  const said = { role: "user" as const, content };
  return { message: { ...said, ...(approvals.length > 0 && { approvals }) }, prompt: said, results };
}
