import { ASKS_TIME, asks, LOOKS_BACK, namedSpeakerOf, OF_ANSWER, OF_ASKER, sentencesOf } from "./cues.js";
import { FUNCTION_WORDS, wordsBut } from "./function-words.js";
import { BY_ASSISTANT, BY_USER, spokenBy, spokenTo } from "./passages.js";
import { type Period, periodOf } from "./period.js";
import { eachTerm, termsOf } from "./terms.js";

export interface Query {
  /** The postings that ranking needs. */
  terms: string[];
  /** The terms of its words, the weightiest first. */
  weights: ReadonlyMap<string, number>;
  /** The terms that may name a speaker. */
  names: string[];
  /** The terms of the words that are not written in lower case. */
  proper: ReadonlySet<string>;
  /** The trait of those whose words it asks about, or 0. */
  about: number;
  asksTime: boolean;
  period: Period | undefined;
  /** A hit must hold one of its terms. Otherwise its neighbours or its date may be enough. */
  mustMatch: boolean;
}

const MOST_TERMS = 96;
const MOST_NAMES = 12;
const LOWER_CASE_WORD = /(?<![\p{L}\p{M}])\p{Ll}[\p{L}\p{M}]*/gu;
/** The weight of what is said beside a question. */
const BACKGROUND = 0.6;

/** A search is by keywords, unless it is a question or speaks of what was said before. */
export function queryOf(text: string, now: number, { isSearch = false }: { isSearch?: boolean } = {}): Query {
  const sentences = sentencesOf(text);
  const wanted = sentences.filter((sentence) => asks(sentence) || LOOKS_BACK.test(sentence));
  const found = new Map<string, number>();
  const add = (words: string[], weight: number): void => {
    const joined = words.join(" ");
    eachTerm(joined, 0, joined.length, (term, _, share) =>
      found.set(term, Math.max(found.get(term) ?? 0, share * weight)),
    );
  };
  for (const sentence of sentences)
    add(wordsBut(sentence, FUNCTION_WORDS), wanted.length === 0 || wanted.includes(sentence) ? 1 : BACKGROUND);
  if (found.size === 0) add(sentences, 1);
  const heaviest = (): Array<[string, number]> => [...found].sort((a, b) => b[1] - a[1]).slice(0, MOST_TERMS);
  const names = heaviest()
    .slice(0, MOST_NAMES)
    .map(([term]) => term);
  // Who asks is not who is asked about. But the word may be no name at all, as in "TypeError: …".
  add([namedSpeakerOf(text) ?? ""], BACKGROUND);
  const weights = new Map(heaviest());
  const said = sentences.join(" ");
  return {
    terms: [...weights.keys(), ...names.map(spokenBy), ...names.map(spokenTo)],
    weights,
    names,
    proper: new Set(termsOf(said.replace(LOWER_CASE_WORD, ""))),
    about: OF_ANSWER.test(said) ? BY_ASSISTANT : OF_ASKER.test(said) ? BY_USER : 0,
    asksTime: ASKS_TIME.test(said),
    period: periodOf(wanted.join(" ") || said, now),
    mustMatch: isSearch && wanted.length === 0,
  };
}
