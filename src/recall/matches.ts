import { sumOf } from "../shared/numbers.js";
import type { Corpus } from "./corpus.js";
import { TALK } from "./passages.js";

/** How well each passage matches by its own words. One word that occurs nowhere else scores about 1. */
export interface Matches {
  scores: Float32Array;
  /** For each passage, a bit for each of the most telling terms that it holds. */
  held: Int32Array;
  /** The weight of the terms with these bits. */
  weightOf(bits: number): number;
  /** Up to that weight again, for holding nearly all the terms. */
  bonusOf(bits: number): number;
}

/** BM25's two constants. The first is low: holding all the words matters more than repeating one. */
const SATURATION = 0.4;
const LENGTH_PENALTY = 0.5;
/** As if there were this many more passages, since a handful says little about which words are common. */
const UNSEEN = 20;
/** A word that occurs nowhere may be only the way of asking, or may show that the subject is new. */
const MISSING_SHARE = 0.15;
/** Holding all of a query is a good match even where its words are common, as in a chat on one subject. */
const LEAST_BONUS = 0.7;
/** A query with more weight than this is scaled down, or a long message would match anything well. */
const USUAL_WEIGHT = 8;

/** BM25. */
export function matchesOf(weights: ReadonlyMap<string, number>, corpus: Corpus): Matches {
  const { size, lengths, traits } = corpus;
  const rarity = (having: number): number => Math.log((size + UNSEEN) / (having + 0.5));
  const scale = Math.min(1, Math.sqrt(USUAL_WEIGHT / sumOf([...weights.values()], (weight) => weight))) / rarity(1);
  const terms = [...weights]
    .flatMap(([term, weight]) => {
      const postings = corpus.postings.get(term);
      return postings?.passages.length ? { postings, weight: weight * scale * rarity(postings.passages.length) } : [];
    })
    .sort((a, b) => b.weight - a.weight);
  const scores = new Float32Array(size);
  const held = new Int32Array(size);
  const fixed = SATURATION * (1 - LENGTH_PENALTY);
  const usualLength = corpus.totalLength / size;
  const perWord = (SATURATION * LENGTH_PENALTY) / usualLength;
  for (const [index, { postings, weight }] of terms.entries()) {
    const { passages, counts } = postings;
    const bit = index < 32 ? 1 << index : 0;
    const most = weight * (1 + SATURATION);
    for (let at = 0; at < passages.length; at++) {
      const passage = passages[at] as number;
      const count = counts[at] as number;
      // What surrounds a line of tool output says nothing against that line.
      const length = (traits[passage] as number) & TALK ? (lengths[passage] as number) : usualLength;
      (scores[passage] as number) += (most * count) / (count + fixed + perWord * length);
      (held[passage] as number) |= bit;
    }
  }
  const weightOf = (bits: number): number => {
    let sum = 0;
    for (let left = bits; left !== 0; left &= left - 1) sum += terms[31 - Math.clz32(left & -left)]?.weight ?? 0;
    return sum;
  };
  const missing = sumOf([...weights], ([term, weight]) => (corpus.postings.get(term)?.passages.length ? 0 : weight));
  const all = weightOf(-1) + missing * scale * rarity(1) * MISSING_SHARE;
  return {
    scores,
    held,
    weightOf,
    bonusOf: (bits) => (bits === 0 ? 0 : Math.max(LEAST_BONUS, all) * (weightOf(bits) / all) ** 4),
  };
}
