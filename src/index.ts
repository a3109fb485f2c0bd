export { type Budget, budgetFor } from "./budget/budget.js";
export { countTokens, type TokenCounter } from "./budget/counter.js";
export type { ModelSpec } from "./budget/model.js";
export type { Prices } from "./budget/prices.js";
export { classifyProviderError, type ProviderError } from "./budget/provider-error.js";
export type { SilentOverflow } from "./budget/silent-overflow.js";
export { chunkGroups, type Group, groupMessages, type Passage } from "./compaction/chunks.js";
export { findCut } from "./compaction/cut.js";
export { extractiveSummary } from "./compaction/extractive.js";
export { emptyLedger, type Ledger, renderLedger, updateLedger } from "./compaction/ledger.js";
export type * from "./compaction/provider.js";
export type { Span } from "./compaction/stages.js";
export * from "./config/index.js";
export * from "./context/hygiene/index.js";
export type { Pin } from "./context/pins.js";
export * from "./context/pruning/index.js";
export * from "./context/silence.js";
export * from "./context/silence-stream.js";
export type { CompactionResult } from "./manager/compact/compact.js";
export type * from "./manager/compact/memory-flush-types.js";
export type { BeforeCompactVerdict, CompactionTrigger, FitRoute, Listener, SessionEvents } from "./manager/events.js";
export type { EndOutcome } from "./manager/lifecycle/end-session.js";
export * from "./manager/maintenance/index.js";
export type { Logger, SessionManagerOptions } from "./manager/options.js";
export type * from "./manager/session/session.js";
export { createSessionManager, type SessionManager } from "./manager/session-manager.js";
export type { CommandName, CommandOptions } from "./manager/turn/commands.js";
export type { OpenTurn, TurnInput, TurnOptions, TurnResult } from "./manager/turn/turn-types.js";
export * from "./recall/index.js";
export * from "./routing/index.js";
export { expiryOf, type ResetPolicy, resetPolicyFor, type SessionClocks } from "./routing/reset-policy.js";
export { sendPolicyFor } from "./routing/send-policy.js";
export { type ErrorCode, ThreadkeepError } from "./shared/error.js";
export * from "./storage/index.js";
export type * from "./storage/storage.js";
export type { Checkpoint, TranscriptPlace } from "./store/checkpoint.js";
export type { CronRun } from "./store/cron-runs.js";
export type * from "./store/session-entry.js";
export type { MessageInput } from "./transcript/accept-message.js";
export { liveBranch } from "./transcript/branch-walk.js";
export type {
  BranchSummaryEntry,
  CompactionEntry,
  CustomEntry,
  CustomMessageEntry,
  Entry,
  EntryBase,
  MessageEntry,
  OtherEntry,
  RequestRecord,
} from "./transcript/entry.js";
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
export { pairSafeBoundaries } from "./transcript/pairs.js";
