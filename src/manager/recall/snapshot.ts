import type { Corpus } from "../../recall/corpus.js";
import { type Columns, firstMessagesOf } from "../../recall/index-format/columns.js";
import { placeIn } from "../../recall/index-format/fingerprint.js";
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

/** A segment's log. Its lines are a header, the columns, and the shards of its terms. */
export interface StoredSegment {
  name: string;
  /** The position of each shard. */
  shards: number[];
  /** The size of all its shards. */
  bytes: number;
}

/** A run of messages. Its terms may go on to later ones, which a branch has since left behind. */
export interface Segment {
  columns: Columns;
  terms: TermTable | StoredSegment;
}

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

export const EMPTY: Snapshot = {
  logs: [],
  segments: [],
  retracted: new Set(),
  withheld: new Set(),
  tip: undefined,
  isComplete: false,
  unsavedChars: 0,
};

export const isStored = (terms: Segment["terms"]): terms is StoredSegment => "name" in terms;

export const messageCount = (segments: readonly Segment[]): number =>
  sumOf(segments, ({ columns }) => columns.ids.length);

export const bytesOfSegment = ({ columns, terms }: Segment): number =>
  bytesIn(columns) + (isStored(terms) ? terms.bytes : bytesIn(terms));

/** Roughly the memory that it holds, with its outline. */
export function weightOf({ segments, logs }: Snapshot): number {
  const held = sumOf(segments, ({ columns, terms }) => bytesIn(columns) * 2 + (isStored(terms) ? 0 : bytesIn(terms)));
  return Math.ceil(held) + 2048 * (segments.length + 1) + 400 * logs.length;
}

export function firstMessages(segments: readonly Segment[], count: number): Segment[] {
  let left = count;
  return segments.flatMap(({ columns, terms }) => {
    const kept = left > 0 ? { columns: firstMessagesOf(columns, left), terms } : [];
    left -= columns.ids.length;
    return kept;
  });
}

/** The columns that hold a message or a passage, and its place in them. */
export function locate(
  { segments }: Snapshot,
  number: number,
  by: "ids" | "lengths",
): { columns: Columns; at: number } {
  let at = number;
  for (const { columns } of segments) {
    if (at < columns[by].length) return { columns, at };
    at -= columns[by].length;
  }
  throw new RangeError(`The index has no number ${number}.`);
}

/** The number of the message on a line of one of its logs, if it has that one and knows where the line ends. */
export function messageOn({ logs, segments }: Snapshot, log: number, position: number): number | undefined {
  const [from, to] = [logs[log]?.first ?? Infinity, logs[log + 1]?.first ?? Infinity];
  let first = 0;
  for (const { columns } of segments) {
    const { positions, nexts } = columns;
    const end = Math.min(positions.length, to - first);
    const at = placeIn(positions, position, Math.max(0, from - first), end);
    if (at < end && positions[at] === position) return nexts[at] ? first + at : undefined;
    first += positions.length;
  }
  return undefined;
}

/** The columns that ranking needs, across segments. */
export type Outline = Pick<Corpus, "totalLength" | "lengths" | "traits" | "minutes" | "sources"> & {
  ids: Float64Array;
};

export const outlineOf: (snapshot: Snapshot) => Outline = memoByIdentity(({ segments }: Snapshot) => {
  const each = <Name extends keyof Columns>(name: Name): Array<Columns[Name]> =>
    segments.map(({ columns }) => columns[name]);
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
