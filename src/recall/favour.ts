import type { Corpus } from "./corpus.js";
import { ASKS, BY_USER, HAS_TIME, IS_PART, IS_PERSONAL, TRAITS_END } from "./passages.js";
import type { Query } from "./query.js";
import type { Speaker } from "./speakers.js";

/** Factors on a score. */
const BY_NAMED_SPEAKER = 1.6;
const BY_ASKER = 1.6;
const BY_ANSWERER = 1.2;
const PERSONAL = 1.12;
const EVENT = 1.12;
const EVENT_FOR_WHEN = 1.45;
const QUESTION = 0.9;
/** A long answer has many chances to match by accident. */
const PART_OF_LONG = 0.85;
const IN_PERIOD = 2;
/** Added first, so that "what did we do yesterday?" needs no word in common. */
const FOR_PERIOD_ALONE = 0.3;
/** People tell of a day in the days after it. In minutes. */
const TOLD_WITHIN = 4 * 24 * 60;
const TOLD_LATER = 0.85;

/** Weighs a passage's score by who wrote it, when, and what kind of thing it says. Outside a period, by `mostFavour` at most. */
export function favourOf(
  { about, asksTime, period }: Query,
  { size, traits, minutes }: Corpus,
  speakers: readonly Speaker[],
): { favoured: (passage: number, score: number) => number; mostFavour: number } {
  const factors: Array<[trait: number, factor: number]> = [
    [about, about === BY_USER ? BY_ASKER : BY_ANSWERER],
    [IS_PERSONAL, about === BY_USER || speakers.length > 0 ? PERSONAL : 1],
    [HAS_TIME, asksTime ? EVENT_FOR_WHEN : EVENT],
    [ASKS, QUESTION],
    [IS_PART, PART_OF_LONG],
  ];
  const byTraits = new Float64Array(TRAITS_END).fill(1);
  for (const [trait, factor] of factors)
    for (let bits = 0; bits < TRAITS_END; bits++) if (bits & trait) (byTraits[bits] as number) *= factor;
  const named = speakers.length > 0 ? new Uint8Array(size) : undefined;
  if (named) for (const { passages } of speakers) for (const passage of passages) named[passage] = 1;
  const favoured = (passage: number, score: number): number => {
    const factor = (byTraits[traits[passage] as number] as number) * (named?.[passage] ? BY_NAMED_SPEAKER : 1);
    const minute = minutes[passage] as number;
    if (!period || minute < period.from || minute > period.to + TOLD_WITHIN) return score * factor;
    return (score + FOR_PERIOD_ALONE) * factor * IN_PERIOD * (minute > period.to ? TOLD_LATER : 1);
  };
  return { favoured, mostFavour: Math.max(...byTraits) * (named ? BY_NAMED_SPEAKER : 1) };
}
