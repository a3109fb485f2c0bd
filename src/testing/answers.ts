import { randomHex } from "../shared/platform/crypto.js";
import type { AssistantMessage, ToolCallBlock } from "../transcript/message.js";

/** A finished answer in plain text. */
export function textAnswer(text: string): AssistantMessage {
  return { role: "assistant", content: [{ type: "text", text }], stopReason: "stop" };
}

/** One tool call. Its id is unique unless you give one. */
export function toolCall(
  name: string,
  args: Record<string, unknown> = {},
  id: string = `call_${randomHex(8)}`,
): ToolCallBlock {
  return { type: "toolCall", id, name, arguments: args };
}

/** An answer that calls tools. A string becomes a text block. */
export function toolCallAnswer(...parts: (ToolCallBlock | string)[]): AssistantMessage {
  const content = parts.map((part) => (typeof part === "string" ? { type: "text" as const, text: part } : part));
  return { role: "assistant", content, stopReason: "toolUse" };
}
