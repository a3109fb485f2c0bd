import type { ChatType } from "../config/config.js";

/** Where replies go. */
export interface DeliveryContext {
  channel?: string;
  to?: string;
  accountId?: string;
  threadId?: string | number;
}

/** Where the conversation came from. */
export interface Origin {
  label?: string;
  provider?: string;
  surface?: string;
  chatType?: string;
  from?: string;
  to?: string;
  nativeChannelId?: string;
  nativeDirectUserId?: string;
  accountId?: string;
  threadId?: string | number;
}

/** One row of the store. Times are epoch milliseconds. Fields that are not listed here are kept as they are. */
export interface SessionEntry {
  sessionId: string;
  updatedAt: number;
  sessionFile?: string;
  sessionStartedAt?: number;
  lastInteractionAt?: number;
  chatType?: ChatType;
  channel?: string;
  groupId?: string;
  label?: string;
  displayName?: string;
  thinkingLevel?: string;
  verboseLevel?: string;
  reasoningLevel?: string;
  sendPolicy?: "allow" | "deny";
  providerOverride?: string;
  modelOverride?: string;
  modelOverrideSource?: "user" | "auto";
  modelProvider?: string;
  model?: string;
  /** Of the last turn. Like the other token counters, it is for display. */
  inputTokens?: number;
  outputTokens?: number;
  /** The size of the latest prompt, not a running total. */
  totalTokens?: number;
  totalTokensFresh?: boolean;
  /** The size of the window. */
  contextTokens?: number;
  compactionCount?: number;
  memoryFlushAt?: number;
  memoryFlushCompactionCount?: number;
  origin?: Origin;
  deliveryContext?: DeliveryContext;
  parentSessionKey?: string;
  /** The host's exact id, where the key has capitals that OpenClaw would lowercase. */
  hostId?: string;
  /** Whose chat this is: the `owner` of its target, a linked name, or a peer such as `telegram:42`. */
  owner?: string;
  [field: string]: unknown;
}
