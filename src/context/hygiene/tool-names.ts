import { blocksOf, isToolCall, type ModelMessage } from "../../transcript/message.js";

const LONGEST = 64;

/** In a form that every API accepts. */
const plainName = (name: string): string =>
  name
    .slice(0, LONGEST)
    .replace(/[^\w-]/g, "_")
    .replace(/^[\d-]/, "_");

/** A model can call a tool by any name, and the API then refuses the history that holds the call. */
export function withAcceptedToolNames(message: ModelMessage, accepted: RegExp): ModelMessage {
  if (message.role === "user") return message;
  if (message.role === "toolResult") {
    const { toolName } = message;
    const isRefused = typeof toolName === "string" && toolName !== "" && !accepted.test(toolName);
    return isRefused ? { ...message, toolName: plainName(toolName) } : message;
  }
  if (blocksOf(message).every((block) => !isToolCall(block) || accepted.test(block.name))) return message;
  const content = message.content.map((block) =>
    isToolCall(block) && !accepted.test(block.name) ? { ...block, name: plainName(block.name) } : block,
  );
  return { ...message, content };
}
