/** What `inspect` found. It is the `--json` output, and all that the tables and the page are made from. */
export interface Report {
  key?: string;
  sessionId?: string;
  transcript: string;
  model?: string;
  /** Absent when nothing states the model's window. */
  budget?: { window: number; threshold: number };
  context: Context;
  cache: Cache;
  totals: Totals;
  /** In a long history, each stands for a run of requests and is the largest of them. */
  requests: RequestPoint[];
  /** The latest on the active branch, oldest first. */
  reductions: Reduction[];
  /** The latest, in the order stored. */
  entries: TreeNode[];
  /** Damage, and bounds that were reached. */
  notes: string[];
}

/** What the next request would hold. Sizes are in the model's tokens. */
export interface Context {
  tokens: number;
  messages: number;
  /** They add up to `tokens`. */
  parts: Part[];
  largest: SizedMessage[];
  /** The messages that the model sees in another form than the stored one, the largest saving first. */
  edited: Array<SizedMessage & { storedTokens: number; reasons: string[] }>;
}

export type PartKind =
  | "system"
  | "unrecorded"
  | "summary"
  | "pins"
  | "recalled"
  | "user"
  | "assistant"
  | "thinking"
  | "calls"
  | "results"
  | "media";

export interface Part {
  kind: PartKind;
  /** For results. */
  tool?: string;
  tokens: number;
}

export interface Described {
  id: string;
  label: string;
  excerpt: string;
}

interface SizedMessage extends Described {
  tokens: number;
}

/** Sums over the requests whose usage was reported. */
export interface Cache {
  promptTokens: number;
  readTokens: number;
  writtenTokens: number;
  /** The requests that read anything from the cache. */
  hits: number;
}

interface Totals {
  entries: number;
  offBranch: number;
  requests: number;
  compactions: number;
  edits: number;
  resets: number;
}

export interface RequestPoint {
  /** From 1. */
  number: number;
  time?: string;
  prompt: number;
  cached: number;
}

export interface Reduction {
  id: string;
  kind: "compaction" | "edit" | "reset";
  time?: string;
  /** How many requests came before it. */
  afterRequest: number;
  /** An edit's own reason, or a compaction's trigger if it or a checkpoint has it. */
  reason?: string;
  provisional?: boolean;
  /** As they were recorded, or else the prompts of the requests on either side. */
  tokensBefore?: number;
  tokensAfter?: number;
  /** How many changes of each kind an edit made. */
  changes?: Array<{ op: string; count: number }>;
  /** The start of the summary, or the kinds of message that were edited. */
  excerpt: string;
}

export interface TreeNode extends Described {
  parentId?: string;
  time?: string;
  /** `earlier` is on the active branch, but before the context. `record` is bookkeeping within the context's span. */
  place: "context" | "record" | "earlier" | "branch" | "side";
  /** For one that is in the context. */
  tokens?: number;
  edited?: boolean;
}
