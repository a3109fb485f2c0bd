import type { Postings } from "../../recall/corpus.js";
import { type Columns, joinedColumns, messagesOf } from "../../recall/index-format/columns.js";
import {
  mergedTable,
  numberOf,
  postingsOf,
  type Share,
  shardOf,
  TERM_TABLE,
  type TermTable,
  wholeOf,
} from "../../recall/index-format/term-table.js";
import { sumOf } from "../../shared/numbers.js";
import type { Pace } from "../../shared/pacer.js";
import type { Runtime } from "../core/runtime.js";
import { type Parts, partsAt, readParts } from "./parts.js";
import { columnsOf } from "./rows.js";
import { bytesOfBody, isStored, type Segment, type StoredSegment, segmentOf } from "./snapshot.js";

const MOST_MERGED_BYTES = 24 * 1024 * 1024;
const MERGED_AT_ONCE = 4;

function shardsIn(stored: StoredSegment): Parts<TermTable> {
  return { stored, layout: TERM_TABLE, first: stored.pages, length: stored.parts.length - stored.pages };
}

/** The shards of a segment that hold these terms, by term. */
async function tablesFor(runtime: Runtime, { body }: Segment, terms: number[]): Promise<TermTable[]> {
  if (!isStored(body)) return terms.map(() => body.table);
  const shards = shardsIn(body);
  const wanted = terms.map((term) => shardOf(term, shards.length));
  return partsAt(runtime, shards, wanted);
}

const tableOf = async (runtime: Runtime, { body }: Segment): Promise<TermTable> =>
  isStored(body) ? wholeOf(await readParts(runtime, shardsIn(body))) : body.table;

function sharesOf(segments: readonly Segment[], tables: ReadonlyArray<TermTable | undefined>, most: number): Share[] {
  let first = 0;
  return segments.flatMap(({ brief: { lengths } }, at) => {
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
  const fingerprints = terms.map(numberOf);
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
  const sizes = segments.map(({ body }) => bytesOfBody(body));
  const start = sizes.findIndex((size, at) => {
    const total = sumOf(sizes.slice(at), (bytes) => bytes);
    return at >= from && total >= size * (MERGED_AT_ONCE - 0.5) && total <= MOST_MERGED_BYTES;
  });
  return start < 0 ? [...segments] : [...segments.slice(0, start), await asOne(runtime, segments.slice(start), pace)];
}

export async function asOne(runtime: Runtime, segments: readonly Segment[], pace: Pace): Promise<Segment> {
  const columns: Columns[] = [];
  const tables: TermTable[] = [];
  for (const segment of segments) {
    columns.push(await columnsOf(runtime, segment));
    tables.push(await tableOf(runtime, segment));
  }
  return segmentOf({
    columns: joinedColumns(columns),
    table: await mergedTable(sharesOf(segments, tables, Infinity), pace),
  });
}

/** Rewrites at most one segment. */
export async function withoutFirst(
  runtime: Runtime,
  segments: readonly Segment[],
  count: number,
  pace: Pace,
): Promise<Segment[]> {
  const [first, ...rest] = segments;
  if (!first || count === 0) return [...segments];
  const { ids, lengths } = first.brief;
  if (count >= ids.length) return withoutFirst(runtime, rest, count - ids.length, pace);
  const columns = messagesOf(await columnsOf(runtime, first), count, ids.length);
  const share = {
    table: await tableOf(runtime, first),
    first: columns.lengths.length - lengths.length,
    size: lengths.length,
  };
  return [segmentOf({ columns, table: await mergedTable([share], pace) }), ...rest];
}
