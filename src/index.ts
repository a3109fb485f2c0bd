export { countTokens, type TokenCounter } from "./budget/counter.js";
export { type ErrorCode, ThreadkeepError } from "./shared/error.js";
export type * from "./storage/storage.js";
export type * from "./store/session-entry.js";
export type * from "./transcript/llm.js";
export {
  type AssistantMessage,
  type BashExecutionMessage,
  type Block,
  type CustomMessage,
  type ImageBlock,
  type Message,
  type ModelMessage,
  type OtherBlock,
  promptTokens,
  type StopReason,
  type TextBlock,
  type ThinkingBlock,
  type ToolCallBlock,
  type ToolResultMessage,
  textOf,
  toolCallsOf,
  type Usage,
  type UserMessage,
} from "./transcript/message.js";
