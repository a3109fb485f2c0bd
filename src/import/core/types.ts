import type { SessionEntry } from "../../store/session-entry.js";

/** What every importer takes. */
export interface ImportOptions {
  /** The agent whose sessions they are. `main` by default. */
  agent?: string;
  /** Called after each conversation, also one that was skipped. */
  onProgress?: (progress: { done: number; total: number }) => void;
  /** How long to wait for a key that is in a turn. One minute by default. */
  acquireTimeoutMs?: number;
  signal?: AbortSignal;
}

/** What an import wrote, and what it left alone. */
export interface ImportReport {
  /** How many conversations were written: new ones, and those that had grown in the source alone. */
  imported: number;
  /** How many were there already, whether or not they have gone on since. */
  unchanged: number;
  /** `subject` is a key, a file or a message. What is `left-out` has no place here, and is no failure. */
  skipped: Array<{ subject: string; reason: "conflict" | "busy" | "invalid" | "left-out"; message: string }>;
}

export type Skipped = ImportReport["skipped"][number];

/** A transcript that was found readable, in Threadkeep's format. */
export interface Transcript {
  sessionId: string;
  /** The header, then the entries. Each call reads the source again. */
  lines(): AsyncIterable<string> | Iterable<string>;
  /** What must be equal for two lines to be the same entry. By default, all of the text. */
  identityOf?(line: string): unknown;
}

export interface Incoming {
  key: string;
  row: SessionEntry;
  /** The source has no times, so those of the row say nothing about which side is newer. */
  isUndated?: boolean;
  transcript?: Transcript;
  /** The key's ended sessions, oldest first, which become archives. */
  earlier?: Array<Transcript & { endedAt: number }>;
}
