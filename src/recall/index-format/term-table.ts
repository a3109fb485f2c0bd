import type { Pace } from "../../shared/pacer.js";
import type { Postings } from "../corpus.js";
import { NAME_MARKS } from "../passages.js";
import { FINGERPRINTS, fingerprintOf, placeIn } from "./fingerprint.js";
import { bytesIn, joined, type Layout } from "./packing.js";

/** The postings of some terms. A posting is its distance from the one before, and then its count unless that is 1. */
export interface TermTable {
  /** Fingerprints, ascending. */
  terms: Float64Array;
  /** Where each term's postings end in `bytes`. */
  ends: Uint32Array;
  bytes: Uint8Array;
}

export const TERM_TABLE: Layout<TermTable> = { terms: Float64Array, ends: Uint32Array, bytes: Uint8Array };

/** The first `size` passages of a table, which are numbered from `first` among those of other tables. Any below 0 are left out. */
export interface Share {
  table: TermTable;
  first: number;
  size: number;
}

const SHARD_BYTES = 4 * 1024;
const MOST_COUNTED = 255;

/** A term's fingerprint. Those of a word with and without a mark are neighbours, so one shard has them all. */
export function numberOf(term: string): number {
  const mark = NAME_MARKS.indexOf(term.charAt(0)) + 1;
  return fingerprintOf(mark ? term.slice(1) : term) + mark;
}

class TableWriter {
  private readonly terms: number[] = [];
  private readonly ends: number[] = [];
  private bytes = new Uint8Array(1024);
  private length = 0;
  private previous = 0;

  add(passage: number, count: number): void {
    if (this.length + 6 > this.bytes.length) this.bytes = joined(Uint8Array, [this.bytes, this.bytes]);
    const { bytes } = this;
    let value = (passage - this.previous) * 2 + (count > 1 ? 1 : 0);
    for (; value > 127; value >>>= 7) bytes[this.length++] = value | 128;
    bytes[this.length++] = value;
    if (count > 1) bytes[this.length++] = Math.min(count, MOST_COUNTED);
    this.previous = passage;
  }

  /** Names the term whose postings were just added. */
  end(term: number): void {
    this.previous = 0;
    if (this.length === (this.ends.at(-1) ?? 0)) return;
    this.terms.push(term);
    this.ends.push(this.length);
  }

  get table(): TermTable {
    const { terms, ends, bytes, length } = this;
    return { terms: new Float64Array(terms), ends: new Uint32Array(ends), bytes: bytes.slice(0, length) };
  }
}

class PostingsWriter implements Postings {
  readonly passages: Uint32Array;
  readonly counts: Uint8Array;
  length = 0;

  constructor(most: number) {
    this.passages = new Uint32Array(most);
    this.counts = new Uint8Array(most);
  }

  add(passage: number, count: number): void {
    this.passages[this.length] = passage;
    this.counts[this.length++] = count;
  }
}

function copy({ table: { ends, bytes }, first, size }: Share, place: number, to: TableWriter | PostingsWriter): void {
  for (let at = ends[place - 1] ?? 0, end = ends[place] ?? 0, passage = 0; at < end; ) {
    let value = 0;
    for (let shift = 0, byte = 128; byte > 127; shift += 7) {
      byte = bytes[at++] ?? 0;
      value |= (byte & 127) << shift;
    }
    passage += value >>> 1;
    if (passage >= size) return;
    const count = value & 1 ? (bytes[at++] ?? 0) : 1;
    if (first + passage >= 0) to.add(first + passage, count);
  }
}

/** `lists` has, for each term, passages and counts in turn. */
export async function tableOf(lists: ReadonlyMap<string, number[]>, pace: Pace): Promise<TermTable> {
  const byFingerprint = new Map<number, number[]>();
  for (const [term, list] of lists) byFingerprint.set(numberOf(term), list);
  const writer = new TableWriter();
  let written = 0;
  for (const term of Float64Array.from(byFingerprint.keys()).sort()) {
    const list = byFingerprint.get(term) ?? [];
    for (let at = 0; at < list.length; at += 2) writer.add(list[at] ?? 0, list[at + 1] ?? 0);
    writer.end(term);
    if (++written % 1024 === 0) await pace();
  }
  return writer.table;
}

export async function mergedTable(shares: readonly Share[], pace: Pace): Promise<TermTable> {
  const writer = new TableWriter();
  const cursors = shares.map((share) => ({ share, terms: share.table.terms, at: 0 }));
  for (let written = 1; ; written++) {
    let least = Infinity;
    for (const { terms, at } of cursors) least = Math.min(least, terms[at] ?? Infinity);
    if (least === Infinity) return writer.table;
    for (const cursor of cursors) if (cursor.terms[cursor.at] === least) copy(cursor.share, cursor.at++, writer);
    writer.end(least);
    if (written % 1024 === 0) await pace();
  }
}

export function postingsOf(term: number, shares: readonly Share[]): Postings {
  const found: Array<[Share, number]> = [];
  let most = 0;
  for (const share of shares) {
    const { terms, ends } = share.table;
    const place = placeIn(terms, term);
    if (terms[place] !== term) continue;
    found.push([share, place]);
    most += (ends[place] ?? 0) - (ends[place - 1] ?? 0);
  }
  const writer = new PostingsWriter(most);
  for (const [share, place] of found) copy(share, place, writer);
  return { passages: writer.passages.subarray(0, writer.length), counts: writer.counts.subarray(0, writer.length) };
}

const startOfShard = (shard: number, shards: number): number =>
  shard < shards ? shard * Math.ceil(FINGERPRINTS / shards) : Infinity;

export const shardOf = (term: number, shards: number): number =>
  Math.min(shards - 1, Math.floor(term / Math.ceil(FINGERPRINTS / shards)));

/** Divides a table by its terms, so that a query need read only a few parts. */
export function shardsOf(table: TermTable): TermTable[] {
  const { terms, ends, bytes } = table;
  const length = Math.max(1, Math.ceil(bytesIn(table) / SHARD_BYTES));
  return Array.from({ length }, (_, shard) => {
    const [from, to] = [placeIn(terms, startOfShard(shard, length)), placeIn(terms, startOfShard(shard + 1, length))];
    const start = ends[from - 1] ?? 0;
    return {
      terms: terms.slice(from, to),
      ends: ends.slice(from, to).map((end) => end - start),
      bytes: bytes.slice(start, ends[to - 1] ?? 0),
    };
  });
}

export function wholeOf(shards: readonly TermTable[]): TermTable {
  let start = 0;
  const ends = shards.map((shard) => {
    const moved = shard.ends.map((end) => end + start);
    start += shard.bytes.length;
    return moved;
  });
  const terms = shards.map((shard) => shard.terms);
  const bytes = shards.map((shard) => shard.bytes);
  return { terms: joined(Float64Array, terms), ends: joined(Uint32Array, ends), bytes: joined(Uint8Array, bytes) };
}
