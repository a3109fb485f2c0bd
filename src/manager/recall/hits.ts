import type { Corpus, Ranked } from "../../recall/corpus.js";
import type { Found } from "../../recall/found.js";
import { placeIn } from "../../recall/index-format/fingerprint.js";
import type { Query } from "../../recall/query.js";
import { rank } from "../../recall/ranking.js";
import type { Runtime } from "../core/runtime.js";
import { type Original, originalOf } from "./originals.js";
import { type Row, rowsOf } from "./rows.js";
import { postingsFor } from "./shards.js";
import { outlineOf, type Snapshot } from "./snapshot.js";

export interface HitOptions {
  limit: number;
  /** Gives only the best passage of each message. */
  perMessage?: boolean;
  /** It stops short of the limit once it has a few passages, and they are this long in all. */
  enoughChars?: number;
  /** Epoch milliseconds. Leaves out what is older. */
  since?: number;
  /** Leaves out what the provider refused or a user edited out. */
  isUnasked?: boolean;
  /** The fingerprints of the ids that the model sees, and of those retracted since the index was made. */
  view?: { visible: ReadonlySet<number>; retracted: ReadonlySet<number> };
}

interface Hit {
  row: Row;
  start: number;
  end: number;
  score: number;
}

const ROWS_AT_ONCE = 10;
const LEAST_HITS = 15;
/** Only a passage of encoded data is longer, and little of that is quoted. */
const LONGEST_COUNTED = 700;

/** The best passages of one index, read from their transcripts. */
export async function hitsIn(
  runtime: Runtime,
  snapshot: Snapshot,
  query: Query,
  options: HitOptions,
): Promise<Found[]> {
  const { limit, perMessage, enoughChars = Infinity, since = 0, isUnasked, view } = options;
  const { ids, sources, lengths, traits, minutes, totalLength } = outlineOf(snapshot);
  // The corpus ends with the last message that is out of view, so the hits do not depend on how far the index goes.
  let messages = ids.length;
  while (messages > 0 && view?.visible.has(ids[messages - 1] ?? 0)) messages--;
  const size = placeIn(sources, messages);
  if (size === 0) return [];
  const idOf = (passage: number): number => ids[sources[passage] ?? 0] ?? 0;
  const barred = new Set([...snapshot.retracted, ...(view?.retracted ?? []), ...(isUnasked ? snapshot.withheld : [])]);
  const corpus: Corpus = {
    size,
    totalLength: lengths.subarray(size).reduce((left, length) => left - length, totalLength),
    lengths: lengths.subarray(0, size),
    traits: traits.subarray(0, size),
    minutes: minutes.subarray(0, size),
    sources: sources.subarray(0, size),
    postings: await postingsFor(runtime, snapshot.segments, query.terms, size),
    isInReach: (passage) => barred.size === 0 || !barred.has(idOf(passage)),
  };
  const accepts = (passage: number): boolean =>
    (minutes[passage] ?? 0) >= Math.floor(since / 60_000) && !view?.visible.has(idOf(passage));

  // Repeats of one text take one place, which goes to the newest.
  const hits = new Map<string, Hit>();
  let chars = 0;
  const isFull = (): boolean => hits.size >= limit || (hits.size >= LEAST_HITS && chars >= enoughChars);
  const take = ({ passage, score }: Ranked, row: Row): void => {
    const { message, columns, at } = row;
    const place = passage - placeIn(sources, message - at);
    const [start = 0, end = 0] = [columns.starts[place], columns.ends[place]];
    const text = `${columns.digests[at]} ${perMessage ? "" : start}`;
    const hit = hits.get(text);
    if (hit && message > hit.row.message) hit.row = row;
    if (hit || isFull()) return;
    hits.set(text, { row, start, end, score });
    chars += Math.min(end - start, LONGEST_COUNTED);
  };
  const messageOf = ({ passage }: Ranked): number => sources[passage] ?? 0;
  for (let asked = limit + 10, isExhausted = false; !isFull() && !isExhausted; asked *= 8) {
    const ranked = rank(query, corpus, { limit: asked, accepts, perSource: perMessage ? 1 : 2 });
    isExhausted = ranked.length < asked;
    // It looks a little further than it must, for newer repeats.
    for (let from = 0, wasFull = false; from < ranked.length && !wasFull; from += ROWS_AT_ONCE) {
      wasFull = isFull();
      const some = ranked.slice(from, from + ROWS_AT_ONCE);
      const rows = await rowsOf(runtime, snapshot, some.map(messageOf));
      for (const one of some) take(one, rows.get(messageOf(one)) as Row);
    }
  }

  const originals = new Map<number, Promise<Original>>();
  const read = async ({ row, ...passage }: Hit): Promise<Found> => {
    const original = originals.get(row.message) ?? originalOf(runtime, snapshot, row);
    originals.set(row.message, original);
    return { ...(await original), ...passage };
  };
  const found = await Promise.all([...hits.values()].map(read));
  return since > 0 ? found.filter(({ time }) => time >= since) : found;
}
