import { randomUUID } from "../shared/platform/crypto.js";
import type { Block, Message } from "./message.js";

export const TRANSCRIPT_VERSION = 3;

/** The first line of a transcript. */
export interface Header {
  type: "session";
  version?: number;
  id: string;
  timestamp: string;
  cwd: string;
  /** The path of the transcript that this one was forked from or succeeds. */
  parentSession?: string;
  /** Enough to rebuild the row if the store is lost. */
  threadkeep?: {
    key: string;
    account?: string;
    /** Whose it is, and the key that it was forked or spawned from, where its own key does not show them. */
    owner?: string;
    parent?: string;
    previousSessionId?: string;
    previousLog?: string;
    /** What ended the session in `previousLog`. */
    resetReason?: "daily" | "idle" | "manual";
    /** Older transcripts of the key, which OpenClaw wrote and only its row led to. */
    logs?: string[];
    handledIds?: string[];
    /** What the answers in the session's earlier transcripts cost, and how many answers here are copies. */
    bill?: { earlier: unknown[]; copiedAnswers: number };
  };
}

export function newHeader(id: string, timestamp: string, cwd: string, key: string, account?: string): Header {
  return { type: "session", version: TRANSCRIPT_VERSION, id, timestamp, cwd, threadkeep: { key, account } };
}

/** What was sent to get an answer. Sizes are in the counter's tokens, before calibration. */
export interface RequestRecord {
  model: string;
  counted: number;
  /** The share of the system prompt and the tools. */
  frame: number;
  frameHash: string;
  /** The last entry that the request saw, if others were stored while the model was answering. */
  after?: string;
  /** The branch had housekeeping, such as silent heartbeats, which the request left out. */
  leavesOut?: boolean;
  /** Set if it held images or files. */
  media?: MediaRecord;
}

/** The parts of a request, from which its answer's usage gives the cost of the media that was new in it. */
export interface MediaRecord {
  /** The tokens that earlier reports account for. */
  known: number;
  /** The text that they do not, in the counter's tokens. */
  counted: number;
  /** By entry, the tokens that the new media was thought to take. */
  estimates: Record<string, number>;
}

/** The fields that every entry of a transcript has. `parentId` links the entries into a tree. */
export interface EntryBase {
  id: string;
  parentId?: string | null;
  /** ISO 8601. */
  timestamp: string;
  /** A side entry is stored, but is not part of the conversation. */
  appendMode?: "side";
  threadkeep?: {
    /** The input of a turn. */
    startsTurn?: boolean;
    /** Appended from outside while a turn was running. */
    interjected?: boolean;
    /** Stored by `receive`. */
    received?: boolean;
    /** The received message that this repeats, after a replacement left that one behind. */
    copyOf?: string;
    /** A received message that `/new` found unanswered, and brought along. */
    carriedOver?: boolean;
    /** A user's message that needs no answer here. */
    noReply?: boolean;
    /** On an answer that is to be sent: the id of its turn. */
    turn?: string;
    request?: RequestRecord;
  };
}

/** A message, as a transcript stores it. */
export interface MessageEntry extends EntryBase {
  type: "message";
  message: Message;
}

/** Text from the host, which the model sees as a user message. */
export interface CustomMessageEntry extends EntryBase {
  type: "custom_message";
  customType: string;
  content: string | Block[];
  display: boolean;
  details?: unknown;
}

/** Data that is kept in the transcript and never sent to the model. */
export interface CustomEntry extends EntryBase {
  type: "custom";
  customType: string;
  data?: unknown;
}

/** A summary that stands in for the history before `firstKeptEntryId`. That history stays stored. */
export interface CompactionEntry extends EntryBase {
  type: "compaction";
  summary: string;
  /** Its own id when nothing before it is kept. */
  firstKeptEntryId: string;
  tokensBefore: number;
  details?: unknown;
  fromHook?: boolean;
  /** pi's system prompt as of this entry. */
  systemMessage?: unknown;
}

/** Tells the model about the path that a branch left behind. */
export interface BranchSummaryEntry extends EntryBase {
  type: "branch_summary";
  fromId: string;
  summary: string;
}

/** Bookkeeping of OpenClaw or pi. At run time `type` can also be one that this version has never heard of. */
export interface OtherEntry extends EntryBase {
  type:
    | "model_change"
    | "thinking_level_change"
    | "label"
    | "session_info"
    | "leaf"
    | "context_edit"
    | "usage"
    | "reset";
  [field: string]: unknown;
}

/** A line of a transcript after the header. */
export type Entry = MessageEntry | CustomMessageEntry | CustomEntry | CompactionEntry | BranchSummaryEntry | OtherEntry;

/** An entry that has no place in a transcript yet. */
export type Draft<E = Entry> = E extends Entry
  ? { [Field in keyof E as Exclude<Field, "id" | "parentId" | "timestamp">]: E[Field] } & Partial<EntryBase>
  : never;

export const ORDINARY_TYPES: ReadonlySet<string> = new Set<Entry["type"]>([
  "message",
  "custom_message",
  "custom",
  "compaction",
  "branch_summary",
  "model_change",
  "thinking_level_change",
  "label",
  "session_info",
  "context_edit",
  "usage",
  "reset",
]);

export function isUnknownType(entry: Entry): boolean {
  const { type } = entry;
  return type !== "message" && type !== "leaf" && !ORDINARY_TYPES.has(type);
}

/** The context restarts here: at a compaction, or at newer OpenClaw's `reset`, which is one without a summary. */
export function isBoundary(entry: Entry): boolean {
  return entry.type === "compaction" || entry.type === "reset";
}

/** Long enough to need no check against the ids that a transcript already has. */
export function newEntryId(): string {
  return randomUUID();
}

/** A draft as an entry that has no parent yet. */
export function entryFrom(draft: Draft, now: number): Entry {
  return { id: newEntryId(), timestamp: new Date(now).toISOString(), ...draft } as Entry;
}
