import type { ModelMessage } from "../transcript/message.js";

// What the ranking and the index agree on. The index stores what `passagesOf` gives, without knowing what it means.

/** A message or a note, as it is searched. */
export interface Source {
  role: ModelMessage["role"] | "note";
  text: string;
  /** Epoch milliseconds. */
  time: number;
  speaker?: string;
  toolName?: string;
}

/** A stretch of a source that is ranked by itself. A short source is one passage. */
export interface Passage {
  /** In UTF-16 units of the source's text. */
  start: number;
  end: number;
  /** How often each term occurs. */
  terms: Map<string, number>;
  /** Its length in terms, up to 65,535. */
  length: number;
  /** Eight bits of the ranking's own, such as who wrote it and whether it asks something. */
  traits: number;
}

/** The passages that hold a term, ascending, and how often each does, up to 255. */
export interface Postings {
  passages: Uint32Array;
  counts: Uint8Array;
}

/** Passages, numbered in the order in which they were said. Each column has a value for each. */
export interface Corpus {
  size: number;
  totalLength: number;
  lengths: Uint16Array;
  traits: Uint8Array;
  /** Epoch minutes. */
  minutes: Uint32Array;
  /** The number of its source. A source's passages are next to each other. */
  sources: Uint32Array;
  /** For the terms of one query. A term that occurs nowhere may be missing. */
  postings: ReadonlyMap<string, Postings>;
  /** False for what is retracted or on another branch, which is neither a hit nor lends credit to a neighbour. */
  isInReach(passage: number): boolean;
}

export interface Ranked {
  passage: number;
  score: number;
}
