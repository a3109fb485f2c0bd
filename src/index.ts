export { type Budget, budgetFor } from "./budget/budget.js";
export { countTokens, type TokenCounter } from "./budget/counter.js";
export type { ModelSpec } from "./budget/model.js";
export { classifyProviderError, type ProviderError } from "./budget/provider-error.js";
export type { SilentOverflow } from "./budget/silent-overflow.js";
export { chunkGroups, type Group, groupMessages, type Passage } from "./compaction/chunks.js";
export { findCut } from "./compaction/cut.js";
export { extractiveSummary } from "./compaction/extractive.js";
export { renderLedger, updateLedger } from "./compaction/ledger.js";
export type * from "./compaction/provider.js";
export type { Span } from "./compaction/stages.js";
export type { ChatType, Prices } from "./config/config.js";
export * from "./config/index.js";
export { emptyLedger, type Ledger } from "./context/carried.js";
export * from "./context/hygiene/index.js";
export type { Pin } from "./context/pins.js";
export * from "./context/pruning/index.js";
export * from "./context/silence.js";
export * from "./context/silence-stream.js";
export type { Logger } from "./conversation/environment.js";
export type { CommandName, CommandOptions } from "./manager/core/commands.js";
export type {
  BeforeCompactVerdict,
  CompactionTrigger,
  FitRoute,
  Listener,
  SessionEvents,
} from "./manager/core/events.js";
export type * from "./manager/core/memory-flush-types.js";
export type { SessionManagerOptions } from "./manager/core/options.js";
export type * from "./manager/core/session.js";
export type {
  OpenTurn,
  ReceiveOptions,
  ReceiveResult,
  TurnInput,
  TurnOptions,
  TurnResult,
} from "./manager/core/turn-types.js";
export type { EndOutcome } from "./manager/lifecycle/end-session.js";
export type { CleanupOptions } from "./manager/maintenance/cleanup-options.js";
export type { EraseOptions, EraseReport } from "./manager/owners/erase.js";
export type { ListOptions } from "./manager/owners/list.js";
export type { Subject } from "./manager/owners/subject.js";
export { createSessionManager, type SessionManager } from "./manager/session-manager.js";
export * from "./recall/index.js";
export * from "./routing/index.js";
export { expiryOf, type ResetPolicy, resetPolicyFor, type SessionClocks } from "./routing/reset-policy.js";
export { sendPolicyFor } from "./routing/send-policy.js";
export { type ErrorCode, ThreadkeepError } from "./shared/error.js";
export { type CopyOptions, type CopyReport, copySessions } from "./storage/copy-sessions.js";
export { type FileStorageOptions, fileStorage, memoryStorage } from "./storage/files/file-storage.js";
export type { FileStat, FileSystem } from "./storage/files/file-system.js";
export { memoryFileSystem } from "./storage/files/memory-file-system.js";
export { nodeFileSystem } from "./storage/files/node-file-system.js";
export { withScanningQueries } from "./storage/scanning.js";
export type * from "./storage/storage.js";
export type { Checkpoint, TranscriptPlace } from "./store/checkpoint.js";
export type { CronRun } from "./store/cron-runs.js";
export type { CleanupReport, DiskBudgetReport } from "./store/maintenance/report.js";
export type * from "./store/session-entry.js";
export { logTags, rowTags, TAGS_VERSION } from "./store/tags.js";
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
export type { UsageTotal } from "./transcript/usage.js";
