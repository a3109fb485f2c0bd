import { LRUCache } from "lru-cache";
import type { Postings } from "../../recall/corpus.js";
import { joinedColumns } from "../../recall/index-format/columns.js";
import { fingerprintOf } from "../../recall/index-format/fingerprint.js";
import { bytesIn, unpacked } from "../../recall/index-format/packing.js";
import {
  mergedTable,
  postingsOf,
  type Share,
  shardOf,
  TERM_TABLE,
  type TermTable,
  wholeOf,
} from "../../recall/index-format/term-table.js";
import { memoByIdentity } from "../../shared/memo.js";
import { sumOf } from "../../shared/numbers.js";
import type { Pace } from "../../shared/pacer.js";
import type { Runtime } from "../core/runtime.js";
import { StaleIndex } from "./extend.js";
import { bytesOfSegment, isStored, type Segment, type StoredSegment } from "./snapshot.js";

const CACHE_BYTES = 32 * 1024 * 1024;
/** A segment up to this size is read in one go, so that later look-ups in a usual history need no reads. */
const READ_WHOLE_BYTES = 256 * 1024;
const MOST_MERGED_BYTES = 24 * 1024 * 1024;
const MERGED_AT_ONCE = 4;

const cacheOf = memoByIdentity(
  (_: Runtime) =>
    new LRUCache<string, TermTable>({ maxSize: CACHE_BYTES, sizeCalculation: (table) => bytesIn(table) + 600 }),
);

export const placeOfShard = (name: string, shard: number): string => `${name} ${shard}`;

export function remember(runtime: Runtime, name: string, shards: readonly TermTable[]): void {
  for (const [shard, table] of shards.entries()) cacheOf(runtime).set(placeOfShard(name, shard), table);
}

/** The shards from one to another, both included. */
async function read({ storage }: Runtime, stored: StoredSegment, from: number, to: number): Promise<TermTable[]> {
  const { name, shards } = stored;
  const tables: TermTable[] = [];
  reading: for await (const batch of storage.readLogBackward(name, shards[to + 1])) {
    for (const { text } of batch) {
      const table = unpacked(text, TERM_TABLE, placeOfShard(name, to - tables.length));
      if (!table) break reading;
      if (tables.push(table) > to - from) return tables.reverse();
    }
  }
  throw new StaleIndex(`${name} is missing or damaged.`);
}

/** The shards of a segment that hold these terms, by term. */
async function tablesFor(runtime: Runtime, { terms: stored }: Segment, terms: number[]): Promise<TermTable[]> {
  if (!isStored(stored)) return terms.map(() => stored);
  const { name, shards, bytes } = stored;
  const cache = cacheOf(runtime);
  const wanted = terms.map((term) => shardOf(term, shards.length));
  const tables = new Map(wanted.map((shard) => [shard, cache.get(placeOfShard(name, shard))]));
  const lacking = [...tables].flatMap(([shard, table]) => (table ? [] : shard));
  const ranges: Array<[number, number]> = lacking.map((shard) => [shard, shard]);
  if (lacking.length > 0 && bytes <= READ_WHOLE_BYTES) ranges.splice(0, Infinity, [0, shards.length - 1]);
  const load = async ([from, to]: [number, number]): Promise<void> => {
    for (const [at, table] of (await read(runtime, stored, from, to)).entries()) {
      tables.set(from + at, table);
      cache.set(placeOfShard(name, from + at), table);
    }
  };
  await Promise.all(ranges.map(load));
  return wanted.flatMap((shard) => tables.get(shard) ?? []);
}

function sharesOf(segments: readonly Segment[], tables: ReadonlyArray<TermTable | undefined>, most: number): Share[] {
  let first = 0;
  return segments.flatMap(({ columns: { lengths } }, at) => {
    const table = tables[at];
    const share = table ? { table, first, size: Math.min(lengths.length, most - first) } : [];
    first += lengths.length;
    return share;
  });
}

/** The postings of these terms among the first `size` passages. */
export async function postingsFor(
  runtime: Runtime,
  segments: readonly Segment[],
  terms: readonly string[],
  size: number,
): Promise<Map<string, Postings>> {
  const fingerprints = terms.map(fingerprintOf);
  const bySegment: TermTable[][] = [];
  for (const segment of segments) bySegment.push(await tablesFor(runtime, segment, fingerprints));
  const postings = new Map<string, Postings>();
  for (const [at, term] of terms.entries()) {
    const tables = bySegment.map((its) => its[at]);
    const found = postingsOf(fingerprints[at] ?? 0, sharesOf(segments, tables, size));
    if (found.passages.length > 0) postings.set(term, found);
  }
  return postings;
}

/**
 * Merges the newest segments once they are several times the size of the oldest of them. So there are few, and each
 * message is rewritten only a few times. It leaves those before `from` as they are.
 */
export async function merged(
  runtime: Runtime,
  segments: readonly Segment[],
  from: number,
  pace: Pace,
): Promise<Segment[]> {
  const sizes = segments.map(bytesOfSegment);
  const start = sizes.findIndex((size, at) => {
    const total = sumOf(sizes.slice(at), (bytes) => bytes);
    return at >= from && total >= size * (MERGED_AT_ONCE - 0.5) && total <= MOST_MERGED_BYTES;
  });
  return start < 0 ? [...segments] : [...segments.slice(0, start), await asOne(runtime, segments.slice(start), pace)];
}

export async function asOne(runtime: Runtime, segments: readonly Segment[], pace: Pace): Promise<Segment> {
  const tables: TermTable[] = [];
  for (const { terms } of segments)
    tables.push(isStored(terms) ? wholeOf(await read(runtime, terms, 0, terms.shards.length - 1)) : terms);
  return {
    columns: joinedColumns(segments.map(({ columns }) => columns)),
    terms: await mergedTable(sharesOf(segments, tables, Infinity), pace),
  };
}
