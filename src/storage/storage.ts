import type { SessionEntry } from "../store/session-entry.js";

/** An exclusive hold on a session key, across every process that uses the storage. */
export interface Lock {
  /** Lets go. It may be called twice, and never frees a lock that someone else has taken since. */
  release(): Promise<void>;
}

/** How a storage waits for a lock, and when it may take one over. */
export interface LockOptions {
  /** How long to wait before failing with `SESSION_BUSY`. With 0 it tries once. */
  acquireTimeoutMs: number;
  /** A lock that has not been renewed for this long may be taken over. */
  staleMs: number;
  signal?: AbortSignal;
}

/** What every write to a storage takes. */
export interface WriteOptions {
  /** The write renews this lock, or fails with `SESSION_LOST` and changes nothing if it is no longer held. */
  lock?: Lock;
}

/** The conditions under which a storage adds lines to a log. */
export interface AppendOptions extends WriteOptions {
  /**
   * The log as the writer last saw it, or `null` if it was missing. Where people or other programs can write without
   * the lock, a storage fails with `LOG_CHANGED`, and adds nothing, if the log differs by now. Others may ignore it.
   */
  ifUnchanged?: Pick<LogInfo, "version"> | null;
  /** The lines are derived data that a power cut may take, so the write need not wait for the disk. */
  disposable?: boolean;
}

/** The options of a storage's `updateRow`. */
export interface RowWriteOptions extends WriteOptions {
  /** Resolve only once the change would survive a power cut. */
  durable?: boolean;
  /**
   * The row as the writer last saw it. A storage may try the change on that first, to save a read, if it stores the
   * result only while the row is still the same. Others may ignore it.
   */
  lastSeen?: SessionEntry;
  signal?: AbortSignal;
}

/**
 * Gives the new row, or `undefined` to delete it. It runs inside the store's lock, on the current row, which it must
 * not change in place. Returning the same object writes nothing; throwing writes nothing and rejects the update.
 * It may run again if its transaction is cut short.
 */
export type RowChange = (row: SessionEntry | undefined) => SessionEntry | undefined;

/** Filters and pages a storage's rows. */
export interface RowQuery {
  /** Only rows that have all of these among their `rowTags`. */
  tags?: readonly string[];
  limit?: number;
  /** The last row of the previous page. It need not exist any more. */
  after?: { key: string; updatedAt: number };
}

/** Picks logs from a storage. */
export interface LogQuery {
  /** Only logs that have this among their `logTags`. */
  tag?: string;
  /** Only logs whose names begin with this. */
  prefix?: string;
  limit?: number;
  /** The name of the last log of the previous page. It need not exist any more. */
  after?: string;
}

/** What a storage knows of a log, such as a transcript, without reading it. */
export interface LogInfo {
  name: string;
  bytes: number;
  /** Epoch milliseconds. */
  modifiedAt: number;
  /** Opaque. It differs after any change to the log. */
  version: string;
}

/** One line of a log, and its place there. */
export interface LogLine {
  /** Without its line ending or a byte order mark. */
  text: string;
  /** Grows along the log, and stays the same when more lines are appended. */
  position: number;
}

/** What a key had when its lock was taken. */
export interface Snapshot {
  row: SessionEntry | undefined;
  /** The log that the caller knew, if it still exists. */
  log?: LogInfo;
  /** If that log has grown: the first batch of a backward read, which need hold only lines that are new. */
  tail?: LogLine[];
}

/** A key's row before and after a change. */
export interface RowSwap {
  key: string;
  from: SessionEntry;
  to: SessionEntry;
}

/**
 * Rows, logs of lines, and locks. It knows no policy and does not parse the lines. A write that has resolved survives
 * the death of the process. Reading creates and changes nothing. Callers do not change the rows that they are given.
 */
export interface Storage {
  /** For people: where the store is or, given a name, where that log is. */
  locate(log?: string): string;

  /** For a storage that several agents can share: that agent's own part of it. A manager calls it once. */
  forAgent?(agentId: string): Storage;

  getRow(key: string): Promise<SessionEntry | undefined>;
  listRows(): Promise<Array<[key: string, row: SessionEntry]>>;
  /** The most recently updated first. A time that is no number counts as 0, and ties have a fixed order. */
  findRows(query: RowQuery): Promise<Array<[key: string, row: SessionEntry]>>;
  countRows(query: Pick<RowQuery, "tags">): Promise<number>;
  /** Reads, changes and writes one row, atomically across processes. */
  updateRow(key: string, change: RowChange, options?: RowWriteOptions): Promise<SessionEntry | undefined>;

  statLog(name: string): Promise<LogInfo | undefined>;
  listLogs(): Promise<LogInfo[]>;
  /** In a fixed order of their names. */
  findLogs(query: LogQuery): Promise<LogInfo[]>;
  /** The lines that are not blank, first to last, in batches that start small. A missing log has none. */
  readLog(name: string): AsyncIterable<LogLine[]>;
  /** The same, last to first, starting with the line before the position `before`, or at the end. */
  readLogBackward(name: string, before?: number): AsyncIterable<LogLine[]>;
  /** Adds lines, creating the log if need be. They start on a line of their own, even after a torn write. */
  appendLog(name: string, lines: readonly string[], options?: AppendOptions): Promise<LogInfo>;
  /** Resolves once all that was appended, and the log's name, would survive a power cut. */
  syncLog(name: string): Promise<void>;
  /** Creates or replaces a whole log, atomically and durably. */
  writeLog(name: string, lines: Iterable<string> | AsyncIterable<string>, options?: WriteOptions): Promise<LogInfo>;
  /** Does nothing if the log is missing. Never replaces another log: that is `STORAGE_FAILED`. */
  renameLog(name: string, newName: string, options?: WriteOptions): Promise<void>;
  /** Does nothing if the log is missing. */
  deleteLog(name: string, options?: WriteOptions): Promise<void>;

  /** Waits for the key's lock. It is not re-entrant. A dead holder's lock is taken as soon as that is known. */
  lock(key: string, options: LockOptions): Promise<Lock>;

  /** Clears what deleted rows and logs have left in a journal or in temporary files. `erase` ends with it. */
  purge?(): Promise<void>;
  /** For a storage whose versions show it: whether a log came from one state to the other by appends alone. */
  hasOnlyGrown?(before: LogInfo, after: LogInfo): boolean;
  /** Saves round trips: `lock`, and then a look at the key's row and at a log that the caller has read before. */
  lockAndRead?(key: string, known: LogInfo | undefined, options: LockOptions): Promise<[Lock, Snapshot]>;
  /**
   * Saves round trips: replaces a row and appends to a log, atomically and durably. If the row is no longer `from`, it
   * does neither and gives `undefined`.
   */
  swapRowAndAppend?(
    swap: RowSwap,
    name: string,
    lines: readonly string[],
    options?: AppendOptions,
  ): Promise<LogInfo | undefined>;

  /** Flushes and frees what it holds. A storage that is used again afterwards reopens. */
  close(): Promise<void>;
}
