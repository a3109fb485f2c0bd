import type { Corpus } from "../../recall/corpus.js";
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

/** The best passages of one index, read from their transcripts. */
export async function hitsIn(
  runtime: Runtime,
  snapshot: Snapshot,
  query: Query,
  options: HitOptions,
): Promise<Found[]> {
  const { limit, perMessage, since = 0, isUnasked, view } = options;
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
  for (let asked = limit + 10, isExhausted = false; hits.size < limit && !isExhausted; asked *= 8) {
    const ranked = rank(query, corpus, { limit: asked, accepts, perSource: perMessage ? 1 : 2 });
    isExhausted = ranked.length < asked;
    const rows = await rowsOf(runtime, snapshot, ranked.map(({ passage }) => sources[passage] ?? 0));
    for (const { passage, score } of ranked) {
      const row = rows.get(sources[passage] ?? 0) as Row;
      const { message, columns, at } = row;
      const place = passage - placeIn(sources, message - at);
      const [start = 0, end = 0] = [columns.starts[place], columns.ends[place]];
      const text = `${columns.digests[at]} ${perMessage ? "" : start}`;
      const hit = hits.get(text);
      if (!hit) hits.set(text, { row, start, end, score });
      else if (message > hit.row.message) hit.row = row;
    }
  }

  const originals = new Map<number, Promise<Original>>();
  const read = async ({ row, ...passage }: Hit): Promise<Found> => {
    const original = originals.get(row.message) ?? originalOf(runtime, snapshot, row);
    originals.set(row.message, original);
    return { ...(await original), ...passage };
  };
  const found = await Promise.all([...hits.values()].slice(0, limit).map(read));
  return since > 0 ? found.filter(({ time }) => time >= since) : found;
}
