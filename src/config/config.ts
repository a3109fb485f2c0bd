/** Numbers with the units `ms`, `s`, `m`, `h` or `d`, such as `"90s"` or `"1h30m"`. */
export type Duration = string;

/** Bytes, or a number with the unit `b`, `kb`, `mb` or `gb` (base 1024), such as `"20mb"`. */
export type ByteSize = number | string;

/** Which direct chats share a session. With `main`, all do, so each person's messages are shown to the next. */
export type DmScope = "main" | "per-peer" | "per-channel-peer" | "per-account-channel-peer";

/** When a conversation starts afresh. Whichever limit expires first wins. */
export interface ResetConfig {
  mode?: "daily" | "idle" | "off";
  /** The hour of the daily reset, 0 to 23. Default 4. */
  atHour?: number;
  idleMinutes?: number;
  /** An IANA name such as `Europe/Paris`. Default: the host's. */
  timeZone?: string;
}

/** When a session expires, as a host writes it. */
export interface ResetInput extends Omit<ResetConfig, "mode"> {
  /** `none` is another spelling of `off`. */
  mode?: ResetConfig["mode"] | "none";
}

/** A rule applies when all the fields of `match` do. */
export interface SendRule {
  action: "allow" | "deny";
  match: { channel?: string; chatType?: ChatType; keyPrefix?: string; rawKeyPrefix?: string };
}

/** A rule of the send policy as a host writes it: which chats it matches, and whether replies go out. */
export interface SendRuleInput {
  action: SendRule["action"];
  /** `dm` is an old spelling of `direct`. */
  match?: Omit<SendRule["match"], "chatType"> & { chatType?: ChatType | "dm" };
}

/** How long a session's lock is waited for and held, in milliseconds. */
export interface WriteLockConfig {
  /** How long a turn waits for its session. Default 60000. */
  acquireTimeoutMs: number;
  /** A lock this old may be taken over. Default 1800000. */
  staleMs: number;
  /** The holder lets go after this long without a write. Default 300000. */
  maxHoldMs: number;
}

/** The `session.maintenance` settings, with defaults filled in. */
export interface MaintenanceConfig {
  mode: "enforce" | "warn";
  /** Milliseconds. */
  pruneAfter: number;
  maxEntries: number;
  /** Milliseconds; `false` keeps archives. */
  resetArchiveRetention: number | false;
  maxDiskBytes?: number;
  /** Set whenever `maxDiskBytes` is. */
  highWaterBytes?: number;
}

/** The `session.maintenance` settings as a host writes them: what cleanup removes, and when. */
export interface MaintenanceInput {
  /** `warn` reports and changes nothing. Default `enforce`. */
  mode?: MaintenanceConfig["mode"];
  /** The age at which a synthetic row is removed. A bare number is days. Default `30d`. */
  pruneAfter?: Duration | number;
  /** The cap on synthetic rows. Default 500. */
  maxEntries?: number;
  /** The age at which archives are deleted. A bare number is days. Default `false`: they are kept. */
  resetArchiveRetention?: Duration | number | false;
  /** Above this size, the oldest files and sessions are deleted. */
  maxDiskBytes?: ByteSize;
  /** The size at which deleting stops. Default 80% of `maxDiskBytes`. */
  highWaterBytes?: ByteSize;
}

/** The `session` settings, with defaults filled in. */
export interface SessionConfig {
  mainKey: string;
  dmScope: DmScope;
  identityLinks: Record<string, string[]>;
  store?: string;
  resetTriggers: string[];
  /** Absent unless the user set a policy. */
  reset?: ResetConfig;
  resetByType: { direct?: ResetConfig; group?: ResetConfig; thread?: ResetConfig };
  /** By lowercased channel name. */
  resetByChannel: Record<string, ResetConfig>;
  sendPolicy: { default: "allow" | "deny"; rules: SendRule[] };
  writeLock: WriteLockConfig;
  maintenance: MaintenanceConfig;
}

/** The `session` settings as a host writes them: routing, resets, sending and maintenance. */
export interface SessionInput {
  /** The last part of the main chat's key. Default `main`. */
  mainKey?: string;
  /** Default `per-channel-peer`. */
  dmScope?: DmScope;
  /** Gives one person one session: `{ alice: ["telegram:1", "slack:U2"] }`. */
  identityLinks?: Record<string, string[]>;
  /** The path of `sessions.json`. */
  store?: string;
  /** Messages that start a new session. Default `/new` and `/reset`. */
  resetTriggers?: string[];
  reset?: ResetInput;
  /** Overrides single fields of `reset`. `dm` is an old spelling of `direct`. */
  resetByType?: { direct?: ResetInput; dm?: ResetInput; group?: ResetInput; thread?: ResetInput };
  /** Replaces the whole policy for a channel. */
  resetByChannel?: Record<string, ResetInput>;
  /** An old spelling of `reset.idleMinutes`. Without `reset` or `resetByType`, it also means `reset.mode: "idle"`. */
  idleMinutes?: number;
  /** A matching deny rule wins, then an allow rule, then `default`. */
  sendPolicy?: { default?: "allow" | "deny"; rules?: SendRuleInput[] };
  writeLock?: Partial<WriteLockConfig>;
  maintenance?: MaintenanceInput;
}

/** The `cron` settings, with defaults filled in. */
export interface CronConfig {
  /** Milliseconds; `false` keeps the rows. */
  sessionRetention: number | false;
  runLog: { keepLines: number; maxBytes: number };
}

/** The `cron` settings as a host writes them: how long a job's runs are kept. */
export interface CronInput {
  /** The age at which a cron run's row is removed. Default `24h`. */
  sessionRetention?: Duration | false;
  /** Bounds a job's record of past runs. Defaults 2000 and 2000000. */
  runLog?: { keepLines?: number; maxBytes?: ByteSize };
}

/** The silent turn that writes lasting notes before a compaction. */
export interface MemoryFlushConfig {
  /** Default true. */
  enabled: boolean;
  /** How many tokens before the threshold it runs. Default 4000, less in a small window. */
  softThresholdTokens?: number;
  /** Exact: it has no fallback. */
  model?: string;
  prompt?: string;
  /** Added to the session's own. */
  systemPrompt?: string;
  /** Anything but `rw`, the default, skips the flush. */
  workspaceAccess: "rw" | "ro" | "none";
}

/** The `compaction` settings, with defaults filled in. */
export interface CompactionConfig {
  /** Default true. */
  enabled: boolean;
  /** `safeguard`, the default, asks for fixed sections and audits the summary. */
  mode: "default" | "safeguard";
  /** Compact when fewer tokens than this are free. Default 16384, less in a small window. */
  reserveTokens?: number;
  /** The least reserve; 0 turns it off. Default 20000, less in a small window. */
  reserveTokensFloor?: number;
  /** The tail that is kept word for word. Default 20000, less in a small window. */
  keepRecentTokens?: number;
  /** The share of the window at which to compact. */
  thresholdRatio?: number;
  /** Checks the size before every call of a tool loop. Default on. */
  midTurnPrecheck: { enabled: boolean };
  /** Compact before a turn at this file size; 0, the default, is off. Needs `truncateAfterCompaction`. */
  maxActiveTranscriptBytes: number;
  /** Continue in a successor transcript. Default false. */
  truncateAfterCompaction: boolean;
  /** Who summarises: `provider/model-id`, a model id or an alias. Default: the session's model. */
  model?: string;
  /** The id of a registered compaction provider. It forces `safeguard`. */
  provider?: string;
  /** Per call. Default 180. */
  timeoutSeconds: number;
  /** `strict`, the default, keeps ids, hashes, URLs and paths to the letter. */
  identifierPolicy: "strict" | "off" | "custom";
  /** Required by the `custom` policy. */
  identifierInstructions?: string;
  /** Given to the summariser on every trigger. */
  customInstructions?: string;
  /** Default on, with one retry. */
  qualityGuard: { enabled: boolean; maxRetries: number };
  /** How many turns before the cut a safeguard summary quotes. Default 3. */
  recentTurnsPreserve: number;
  /** Sections of the workspace's `AGENTS.md` to put after the summary. Default none. */
  postCompactionSections: string[];
  /** Summarises ahead of need while turns go on. Default true; turn it off in a process that may be frozen or end. */
  background: boolean;
  /** Gives a notice at the start and the end. Default false. */
  notifyUser: boolean;
  memoryFlush: MemoryFlushConfig;
}

/** The `compaction` settings as a host writes them: when and how history is summarised. */
export interface CompactionInput
  extends Partial<
    Omit<CompactionConfig, "midTurnPrecheck" | "maxActiveTranscriptBytes" | "qualityGuard" | "memoryFlush">
  > {
  midTurnPrecheck?: Partial<CompactionConfig["midTurnPrecheck"]>;
  maxActiveTranscriptBytes?: ByteSize;
  qualityGuard?: Partial<CompactionConfig["qualityGuard"]>;
  memoryFlush?: Partial<MemoryFlushConfig>;
}

/** The settings for pruning, with defaults filled in. */
export interface PruningConfig {
  /** Default `cache-ttl` with Anthropic authentication, otherwise `off`. */
  mode?: "off" | "cache-ttl" | "economy";
  /** Milliseconds. */
  ttl?: number;
  /** This many of the newest assistant messages are never touched. Default 3; at least 10 in `economy`. */
  keepLastAssistants: number;
  /** The share of the window at which results are trimmed. Default 0.3. */
  softTrimRatio: number;
  /** The share of the window at which results are cleared. Default 0.5. */
  hardClearRatio: number;
  /** Nothing is cleared unless this much is left to prune. Default 50000. */
  minPrunableToolChars: number;
  /** Defaults 4000, 1500 and 1500. */
  softTrim: { maxChars: number; headChars: number; tailChars: number };
  hardClear: { enabled: boolean; placeholder: string };
  /** Tool names with `*` globs, in any case. Deny wins, and an empty `allow` allows all. */
  tools: { allow: string[]; deny: string[] };
}

/** The settings for pruning as a host writes them: when old tool results are shortened in requests. */
export interface PruningInput extends Partial<Omit<PruningConfig, "ttl" | "softTrim" | "hardClear" | "tools">> {
  /** How long the provider's cache lives. Default `1h` with Anthropic authentication, otherwise `5m`; in `economy`, the provider's usual life. */
  ttl?: Duration;
  softTrim?: Partial<PruningConfig["softTrim"]>;
  hardClear?: Partial<PruningConfig["hardClear"]>;
  tools?: Partial<PruningConfig["tools"]>;
}

/** One model's settings in the `models` configuration. */
export interface ModelConfig {
  alias?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  api?: string;
  /** Multiples of the price of uncached input, for `economy`. Default: the provider's published ones. */
  prices?: Partial<Prices>;
}

/** What comes back to the model, and what a search can reach. */
export interface RecallConfig {
  /** Each new message is looked up in what is out of view, and the model gets the best passages. Default true. */
  auto: boolean;
  /** The most that one turn recalls. Default 1,500, and never over a fifth of the window. */
  maxTokens: number;
  /** The resets that search and recall see through. Any other is a wall. Default `["daily"]`. */
  acrossResets: Array<"daily" | "idle" | "manual">;
  /** `owner` adds that person's other conversations, but never in a group. Default `conversation`. */
  scope: "conversation" | "owner";
}

/** The configuration as users write it. */
export interface ConfigInput {
  session?: SessionInput;
  cron?: CronInput;
  compaction?: CompactionInput;
  contextPruning?: PruningInput;
  recall?: Partial<RecallConfig>;
  /** By `provider/model-id`. */
  models?: Record<string, ModelConfig>;
  /** The host schedules heartbeats; Threadkeep only resolves the interval. */
  heartbeat?: { every?: Duration };
  /** Lowers the model's context window. */
  contextTokens?: number;
}

/**
 * The checked configuration, with the defaults that do not depend on the model. Sizes are bytes. Durations are
 * milliseconds, unless the name gives another unit. Records have no prototype, so any name is safe to look up.
 */
export interface Config {
  session: SessionConfig;
  cron: CronConfig;
  compaction: CompactionConfig;
  contextPruning: PruningConfig;
  recall: RecallConfig;
  models: Record<string, ModelConfig>;
  heartbeat: { every?: number };
  contextTokens?: number;
}

/** What a model's tokens cost, as multiples of its uncached input. */
export interface Prices {
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** The kind of chat that a message came from. All but `direct` are shared by several people. */
export type ChatType = "direct" | "group" | "channel" | "room";
