import type { Corpus, Ranked } from "./corpus.js";
import { favourOf } from "./favour.js";
import { matchesOf } from "./matches.js";
import type { Query } from "./query.js";
import { type Speaker, speakersIn } from "./speakers.js";
import { creditOf, isAnswer, opensSitting } from "./surroundings.js";

export interface RankOptions {
  limit: number;
  /** Limits the hits. What it refuses still lends credit to its neighbours. */
  accepts?: (passage: number) => boolean;
  /** How many passages of one source may be hits. Default 1. */
  perSource?: number;
}

const LEAST_SHORTLISTED = 100;
const OPENING = 1.2;
const NAME_WEIGHT = 0.1;

/**
 * The best first, and of equals the newest. Passages are shortlisted by their own words, and then they and their
 * neighbours are judged in their surroundings. Holding one word that occurs nowhere else scores 1 or more.
 */
export function rank(query: Query, corpus: Corpus, { limit, accepts, perSource = 1 }: RankOptions): Ranked[] {
  const speakers = speakersIn(query, corpus);
  const matches = matchesOf(weightsOf(query, speakers), corpus);
  const { scores, held, bonusOf } = matches;
  const favoured = favourOf(query, corpus, speakers);
  const isHit = (passage: number): boolean =>
    (!query.mustMatch || scores[passage] !== 0) && corpus.isInReach(passage) && (accepts?.(passage) ?? true);

  const most = Math.max(LEAST_SHORTLISTED, limit * 2);
  let shortlist: Ranked[] = [];
  let least = 0;
  for (let passage = corpus.size - 1; passage >= 0; passage--) {
    const own = scores[passage] as number;
    if (own === 0 && !query.period) continue;
    const score = favoured(passage, own);
    if (score <= least || !isHit(passage) || shortlist.push({ passage, score }) < most * 2) continue;
    shortlist = bestOf(shortlist, corpus, most, perSource + 1);
    least = shortlist[most - 1]?.score ?? 0;
  }

  const mayTell = (passage: number): boolean => scores[passage] !== 0 || speakers.length > 0;
  const candidates = new Set<number>();
  for (const { passage } of bestOf(shortlist, corpus, most, perSource + 1)) {
    candidates.add(passage);
    const [before, after] = [passage - 1, passage + 1];
    if (before >= 0 && mayTell(before) && isHit(before)) candidates.add(before);
    if (after < corpus.size && (mayTell(after) || isAnswer(corpus, after)) && isHit(after)) candidates.add(after);
  }
  const judged = Array.from(candidates, (passage) => {
    const score = (scores[passage] as number) + bonusOf(held[passage] as number) + creditOf(corpus, matches, passage);
    return { passage, score: favoured(passage, score) * (opensSitting(corpus, passage) ? OPENING : 1) };
  });
  return bestOf(
    judged.filter(({ score }) => score > 0),
    corpus,
    limit,
    perSource,
  );
}

/** A regular speaker's name says whose words are sought. In a text, it is mostly someone else's greeting. */
function weightsOf({ weights }: Query, speakers: readonly Speaker[]): ReadonlyMap<string, number> {
  const regulars = speakers.filter(({ isRegular }) => isRegular).map(({ name }) => name);
  if (regulars.length === weights.size) return weights;
  return new Map([...weights].map(([term, weight]) => [term, regulars.includes(term) ? weight * NAME_WEIGHT : weight]));
}

function bestOf(ranked: Ranked[], { sources }: Corpus, limit: number, perSource: number): Ranked[] {
  const taken = new Map<number | undefined, number>();
  return ranked
    .sort((a, b) => b.score - a.score || b.passage - a.passage)
    .filter(({ passage }) => {
      const count = (taken.get(sources[passage]) ?? 0) + 1;
      taken.set(sources[passage], count);
      return count <= perSource;
    })
    .slice(0, limit);
}
