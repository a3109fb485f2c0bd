import type { Corpus } from "../../recall/corpus.js";
import { type Brief, briefOf, type Columns, messagesOf } from "../../recall/index-format/columns.js";
import { bytesIn, joined } from "../../recall/index-format/packing.js";
import type { TermTable } from "../../recall/index-format/term-table.js";
import { memoByIdentity } from "../../shared/memo.js";
import { sumOf } from "../../shared/numbers.js";
import type { LogInfo } from "../../storage/storage.js";

/** A transcript as it was when it was read. */
export interface IndexedLog {
  info: LogInfo;
  /** The number of its first message. */
  first: number;
  /** Shows whether more than appends have happened to it since. */
  lastLine?: { position: number; fingerprint: number };
  /** It has format version 1, and its positions are the reader's. */
  isUpgraded?: boolean;
}

/** A segment's log. Its lines are a header, the brief, and its parts: the pages of its columns, and then the shards of its terms. */
export interface StoredSegment {
  name: string;
  /** The position of each part. */
  parts: Float64Array;
  /** How many of them are pages. */
  pages: number;
  /** The size of all its parts. */
  bytes: number;
}

export interface Body {
  columns: Columns;
  table: TermTable;
}

/** A run of messages. Its body may go on to later ones, which a branch has since left behind. */
export interface Segment {
  brief: Brief;
  body: Body | StoredSegment;
}

export const segmentOf = (body: Body): Segment => ({ brief: briefOf(body.columns), body });

/**
 * A key's index as of one moment: the messages that led up to the present, oldest first. It never changes, so look-ups
 * can share it while the next one is made.
 */
export interface Snapshot {
  logs: readonly IndexedLog[];
  segments: readonly Segment[];
  /** The fingerprints of ids. */
  retracted: ReadonlySet<number>;
  /** What a provider refused or a user edited out. It can be searched for, but does not come back unasked. */
  withheld: ReadonlySet<number>;
  /** The newest entry that it covers, in the last log. */
  tip: string | undefined;
  /** It covers its logs to their ends. */
  isComplete: boolean;
  /** How much text has been indexed since it was stored. */
  unsavedChars: number;
}

/** The index, or a transcript, is not as it was a moment ago or as the manifest says. */
export class StaleIndex extends Error {}

export const EMPTY: Snapshot = {
  logs: [],
  segments: [],
  retracted: new Set(),
  withheld: new Set(),
  tip: undefined,
  isComplete: false,
  unsavedChars: 0,
};

export const isStored = (body: Segment["body"]): body is StoredSegment => "name" in body;

export const messageCount = (segments: readonly Segment[]): number => sumOf(segments, ({ brief }) => brief.ids.length);

export const bytesOfBody = (body: Segment["body"]): number =>
  isStored(body) ? body.bytes : bytesIn(body.columns) + bytesIn(body.table);

/** Roughly the memory that it holds, with its outline. */
export function weightOf({ segments, logs }: Snapshot): number {
  const held = sumOf(segments, ({ brief, body }) => bytesIn(brief) * 2.5 + (isStored(body) ? 0 : bytesOfBody(body)));
  return Math.ceil(held) + 2048 * (segments.length + 1) + 400 * logs.length;
}

export function firstMessages(segments: readonly Segment[], count: number): Segment[] {
  let left = count;
  return segments.flatMap(({ brief, body }) => {
    const kept = left > 0 ? { brief: messagesOf(brief, 0, left), body } : [];
    left -= brief.ids.length;
    return kept;
  });
}

/** The columns that ranking needs, across segments. */
export type Outline = Pick<Corpus, "totalLength" | "lengths" | "traits" | "minutes" | "sources"> & {
  ids: Float64Array;
};

export const outlineOf: (snapshot: Snapshot) => Outline = memoByIdentity(({ segments }: Snapshot) => {
  const each = <Name extends keyof Brief>(name: Name): Array<Brief[Name]> => segments.map(({ brief }) => brief[name]);
  const lengths = joined(Uint16Array, each("lengths"));
  const [sizes, times] = [joined(Uint32Array, each("sizes")), joined(Uint32Array, each("minutes"))];
  const minutes = new Uint32Array(lengths.length);
  const sources = new Uint32Array(lengths.length);
  let totalLength = 0;
  for (let passage = 0, message = -1, left = 0; passage < lengths.length; passage++, left--) {
    while (left === 0) left = sizes[++message] ?? Infinity;
    minutes[passage] = times[message] ?? 0;
    sources[passage] = message;
    totalLength += lengths[passage] ?? 0;
  }
  const [traits, ids] = [joined(Uint8Array, each("traits")), joined(Float64Array, each("ids"))];
  return { totalLength, lengths, traits, minutes, sources, ids };
});
