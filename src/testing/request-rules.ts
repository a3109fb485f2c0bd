import type { LlmRequest } from "../transcript/llm.js";
import { blocksOf, isText, type ModelMessage, toolCallsOf } from "../transcript/message.js";

/** Gives the provider's complaint about a request, or `undefined` if it keeps the rule. */
export type RequestRule = (request: LlmRequest) => string | undefined;

const ROLES = ["user", "assistant", "toolResult"];

export function everyMessage(holds: (message: ModelMessage) => boolean, complaint: string): RequestRule {
  return ({ messages }: LlmRequest): string | undefined => {
    const index = messages.findIndex((message) => !holds(message));
    return index < 0 ? undefined : `messages.${index}: ${complaint}`;
  };
}

const hasMessages: RequestRule = ({ messages }: LlmRequest): string | undefined =>
  messages.length > 0 ? undefined : "messages: at least one message is required";

const startsWithUser: RequestRule = ({ messages }: LlmRequest): string | undefined =>
  messages[0]?.role === "user" ? undefined : "messages.0: the conversation must start with a user message";

const doesNotEndWithAssistant: RequestRule = ({ messages }: LlmRequest): string | undefined =>
  messages.at(-1)?.role === "assistant"
    ? "messages: the conversation must not end with an assistant message"
    : undefined;

const preambleIsWellFormed: RequestRule = ({ system, tools }: LlmRequest): string | undefined =>
  isWellFormed([system, tools]) ? undefined : "system, tools: lone surrogate in a string";

function callIdsAreUnique({ messages }: LlmRequest): string | undefined {
  const ids = new Set<string>();
  for (const [index, message] of messages.entries()) {
    for (const { id } of toolCallsOf(message)) {
      if (ids.has(id)) return `messages.${index}: tool call ids must be unique: ${id}`;
      ids.add(id);
    }
  }
  return undefined;
}

function resultsFollowTheirCalls({ messages }: LlmRequest): string | undefined {
  const open = new Set<string>();
  let caller = 0;
  for (const [index, message] of messages.entries()) {
    if (message.role === "toolResult") {
      if (open.delete(message.toolCallId)) continue;
      return `messages.${index}: tool result ${message.toolCallId} answers no open call of the preceding assistant message`;
    }
    if (open.size > 0) break;
    caller = index;
    for (const { id } of toolCallsOf(message)) open.add(id);
  }
  if (open.size === 0) return undefined;
  return `messages.${caller}: tool calls without a result immediately after: ${[...open].join(", ")}`;
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value !== "object" || value === null) return true;
  return Object.entries(value).every(([name, field]) => name.isWellFormed() && isWellFormed(field));
}

/** What the stricter APIs have in common. A rule may assume that those before it hold. */
export const COMMON_RULES: readonly RequestRule[] = [
  hasMessages,
  everyMessage((message) => ROLES.includes(message.role), `unknown role; expected one of ${ROLES.join(", ")}`),
  everyMessage((message) => message.content?.length > 0, "content must not be empty"),
  everyMessage(
    (message) => blocksOf(message).every((block) => block.type !== "text" || (isText(block) && /\S/.test(block.text))),
    "text blocks must not be blank",
  ),
  everyMessage((message) => isWellFormed(message.content), "lone surrogate in a string"),
  preambleIsWellFormed,
  startsWithUser,
  callIdsAreUnique,
  resultsFollowTheirCalls,
  doesNotEndWithAssistant,
];
