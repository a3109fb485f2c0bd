import type { Corpus } from "./corpus.js";
import type { Matches } from "./matches.js";
import { ASKS, TALK } from "./passages.js";

/** Minutes of silence that end a sitting. */
const PAUSE = 60;
/** In passages. */
const NEAR = 2;
const FAR = 12;

/** The shares of a neighbour's score that a passage is given. An answer seldom repeats the words of its question. */
const FROM_QUESTION = 0.45;
const FROM_TURN_BEFORE = 0.1;
const FROM_REPLY = 0.2;
const FROM_BEST_OF_SITTING = 0.15;
/** The shares of a word's weight, for a word that is only nearby, and for one that is anywhere in the sitting. */
const FOR_WORD_NEARBY = 0.3;
const FOR_WORD_IN_SITTING = 0.25;

const isPause = ({ minutes }: Corpus, from: number, to: number): boolean =>
  Math.abs((minutes[to] as number) - (minutes[from] as number)) > PAUSE;

/** Whether it is in the first exchange after a pause, where people bring their news. */
export const opensSitting = (corpus: Corpus, passage: number): boolean =>
  passage >= 2 && isPause(corpus, passage - 2, passage);

/** Whether it replies to a question in the passage before it. */
export function isAnswer({ traits, sources }: Corpus, passage: number): boolean {
  const follows = passage > 0 && sources[passage] !== sources[passage - 1];
  return follows && ((traits[passage - 1] as number) & ASKS) !== 0 && ((traits[passage] as number) & TALK) !== 0;
}

/** What a passage gains from the turns on either side of it, and from the rest of its sitting. */
export function creditOf(corpus: Corpus, { scores, held, weightOf }: Matches, passage: number): number {
  const own = held[passage] as number;
  let best = scores[passage] as number;
  let near = 0;
  let far = own;
  let credit = 0;
  for (let step = -1; step <= 1; step += 2) {
    for (let distance = 1; distance <= FAR; distance++) {
      const at = passage + step * distance;
      if (at < 0 || at >= corpus.size || isPause(corpus, at - step, at)) break;
      const theirs = scores[at] as number;
      if (theirs === 0 || !corpus.isInReach(at)) continue;
      best = Math.max(best, theirs);
      far |= held[at] as number;
      if (distance <= NEAR) near |= held[at] as number;
      if (distance === 1) credit += theirs * shareFrom(corpus, at, passage);
    }
  }
  return (
    credit + FOR_WORD_NEARBY * weightOf(near & ~own) + FOR_WORD_IN_SITTING * weightOf(far) + FROM_BEST_OF_SITTING * best
  );
}

function shareFrom(corpus: Corpus, neighbour: number, passage: number): number {
  if (neighbour < passage && isAnswer(corpus, passage)) return FROM_QUESTION;
  const isExchange = (((corpus.traits[neighbour] as number) ^ (corpus.traits[passage] as number)) & TALK) === TALK;
  if (!isExchange) return 0;
  return neighbour < passage ? FROM_TURN_BEFORE : FROM_REPLY;
}
