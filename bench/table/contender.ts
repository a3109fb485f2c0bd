import type { CompactionEntry, MessageEntry, ModelMessage, SessionEntry } from "threadkeep";

export const CONVERSATION = "bench";

export type HistoryEntry = MessageEntry | CompactionEntry;

interface Closable {
  close(): Promise<void>;
}

export interface Resumed extends Closable {
  messages: readonly ModelMessage[];
  /** The size of the context, from a contender that gives one. */
  tokens?: number;
}

export interface Rows extends Closable {
  update(key: string, patch: Partial<SessionEntry>): Promise<unknown>;
}

export interface Chat extends Closable {
  /** Rejects unless the turn ends with an answer. */
  turn(text: string): Promise<void>;
}

export type Append = (message: ModelMessage) => unknown;

/** One library, through its public API. Each method gets a folder of its own. What a library cannot do is left out. */
export interface Contender {
  /** Stores the messages and compactions of a Threadkeep transcript. */
  copyHistory?(dir: string, entries: HistoryEntry[]): Promise<void>;
  /** Opens the history from nothing, and builds the context. */
  resume(dir: string): Promise<Resumed>;
  writeRows?(dir: string, rows: [string, SessionEntry][]): Promise<void>;
  openRows?(dir: string): Promise<Rows>;
  openChat?(dir: string): Promise<Chat>;
  /** Calls `run` within a turn of a new conversation. */
  appending(dir: string, run: (append: Append) => Promise<void>): Promise<void>;
}
