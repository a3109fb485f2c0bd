import type { Corpus, Ranked } from "./corpus.js";
import { type Matches, matchesOf } from "./matches.js";
import { ASKS, BY_ASSISTANT, BY_USER, HAS_TIME, IS_PART } from "./passages.js";
import type { Period } from "./period.js";
import type { Query } from "./query.js";
import { speakersIn } from "./speakers.js";

export interface RankOptions {
  limit: number;
  /** Limits the hits. What it refuses still lends credit to its neighbours. */
  accepts?: (passage: number) => boolean;
  /** How many passages of one source may be hits. Default 1. */
  perSource?: number;
}

export const W = {
  NAME: 0.1, SPEAKER: 1.6, ASKER: 1.6, ANSWERER: 1.2, TIME: 1.3, PERIOD: 2, PERIOD_ADD: 0.3, LATE: 5, PART: 0.85, ASKING: 0.9,
  ANSWER: 0.5, BEFORE: 0.1, AFTER: 0.15, NEAR: 0.3, REACH: 2, SITTING: 0.2, FAR: 12, BEST: 0.1, LONG: 0.1, FIRST: 1,
};
/** Minutes of silence that end a sitting. */
const PAUSE = 60;
const LEAST_CANDIDATES = 100;
const TALK = BY_USER | BY_ASSISTANT;

/** The best first, and of equals the newest. Passages are shortlisted by their own words, and then judged in context. */
export function rank(query: Query, corpus: Corpus, { limit, accepts, perSource = 1 }: RankOptions): Ranked[] {
  const { traits, minutes, sources, lengths } = corpus;
  const speakers = speakersIn(query, corpus);
  const weights = new Map(query.weights);
  // A speaker's name says whose words are sought. In a text, it is mostly someone else's greeting.
  for (const { name } of speakers) weights.set(name, (weights.get(name) ?? 0) * W.NAME);
  const matches = matchesOf(weights, corpus);
  const { scores } = matches;
  const { period, about } = query;
  const isHit = (passage: number): boolean => corpus.isInReach(passage) && (accepts?.(passage) ?? true);
  const favour = Float32Array.from({ length: 256 }, (_, bits) =>
      (bits & about ? (about === BY_USER ? W.ASKER : W.ANSWERER) : 1) *
      (query.asksTime && bits & HAS_TIME ? W.TIME : 1) *
      (bits & IS_PART ? W.PART : 1) * (bits & ASKS ? W.ASKING : 1));
  const prior = (passage: number, score: number): number => {
    const timely = period && isWithin(period, minutes[passage] as number) ? (score + W.PERIOD_ADD) * W.PERIOD : score;
    return timely * (favour[traits[passage] as number] as number);
  };

  const candidates = new Set<number>();
  const most = Math.max(LEAST_CANDIDATES, limit * 3);
  for (const passage of shortlist(corpus, scores, period !== undefined, prior, most, perSource + 1, isHit)) {
    candidates.add(passage);
    for (const near of [passage - 1, passage + 1])
      if (near >= 0 && near < corpus.size && ((scores[near] as number) > 0 || answers(corpus, near, passage) || speakers.some(({ said }) => said(near))) && isHit(near)) candidates.add(near);
  }
  const usualLength = corpus.totalLength / corpus.size;
  const ranked = Array.from(candidates, (passage) => {
    const named = speakers.some(({ said }) => said(passage)) ? W.SPEAKER : 1;
    const first = passage === 0 || (minutes[passage] as number) - (minutes[passage - 1] as number) > PAUSE ? W.FIRST : 1;
    const substance = speakers.length ? Math.min(2, (lengths[passage] as number) / usualLength) ** W.LONG : 1;
    return { passage, score: prior(passage, inContext(corpus, matches, passage)) * named * substance * first };
  }).sort(bestFirst);
  return fewPerSource(ranked, sources, perSource).slice(0, limit);
}

const bestFirst = (a: Ranked, b: Ranked): number => b.score - a.score || b.passage - a.passage;

/** People tell of a day in the days after it. */
const isWithin = ({ from, to }: Period, minute: number): boolean => minute >= from && minute <= to + Math.min(W.LATE * 1440, 1e9);

function fewPerSource(ranked: Ranked[], sources: Uint32Array, most: number): Ranked[] {
  const taken = new Map<number | undefined, number>();
  return ranked.filter(({ passage }) => {
    const count = (taken.get(sources[passage]) ?? 0) + 1;
    taken.set(sources[passage], count);
    return count <= most;
  });
}

/** One pass, which keeps what beats the worst of the best so far. */
function shortlist(corpus: Corpus, scores: Float32Array, all: boolean, prior: (passage: number, score: number) => number, most: number, perSource: number, isHit: (passage: number) => boolean): number[] {
  let kept: Ranked[] = [];
  let least = 0;
  const trim = (): void => {
    kept = fewPerSource(kept.sort(bestFirst), corpus.sources, perSource).slice(0, most);
    least = kept[most - 1]?.score ?? 0;
  };
  for (let passage = scores.length - 1; passage >= 0; passage--) {
    const own = scores[passage] as number;
    if (own === 0 && !all) continue;
    const score = prior(passage, own);
    if (score > least && isHit(passage) && kept.push({ passage, score }) >= most * 2) trim();
  }
  trim();
  return kept.map(({ passage }) => passage);
}

function answers({ traits }: Corpus, passage: number, question: number): boolean {
  return passage === question + 1 && ((traits[question] as number) & ASKS) !== 0 && ((traits[passage] as number) & TALK) !== 0;
}

/** Its own score, with credit from the turns on either side and for the words that only its surroundings hold. */
function inContext(corpus: Corpus, { scores, held, weightOf }: Matches, passage: number): number {
  const { minutes, traits } = corpus;
  const own = held[passage] as number;
  let [near, far, best] = [0, 0, 0];
  let score = scores[passage] as number;
  for (const step of [-1, 1]) {
    for (let distance = 1, at = passage + step; distance <= W.FAR && at >= 0 && at < corpus.size; distance++, at += step) {
      if (Math.abs((minutes[at] as number) - (minutes[at - step] as number)) > PAUSE) break;
      const theirs = scores[at] as number;
      if (theirs === 0 || !corpus.isInReach(at)) continue;
      far |= held[at] as number;
      best = Math.max(best, theirs);
      if (distance <= W.REACH) near |= held[at] as number;
      if (distance > 1) continue;
      if (answers(corpus, passage, at)) score += W.ANSWER * theirs;
      else if ((((traits[at] as number) ^ (traits[passage] as number)) & TALK) === TALK) score += (step < 0 ? W.BEFORE : W.AFTER) * theirs;
    }
  }
  return score + W.NEAR * weightOf(near & ~own) + W.SITTING * weightOf(far | own) + W.BEST * Math.max(best, scores[passage] as number);
}
