import { headOf } from "../shared/text.js";
import type { Passage, Source } from "./corpus.js";
import { asks, namedSpeakerOf, OF_ASKER, QUESTION_MARK, TELLS_TIME } from "./cues.js";
import { eachTerm, termOf, termsOf } from "./terms.js";

/** Raise it when `passagesOf` gives something else for the same source, so that stored indexes are made again. */
export const ANALYSIS_VERSION = 1;

/** The bits of `Passage.traits`. */
export const BY_USER = 1;
export const BY_ASSISTANT = 2;
export const TALK = BY_USER | BY_ASSISTANT;
export const ASKS = 4;
export const HAS_TIME = 8;
/** One of several passages of a long turn. */
export const IS_PART = 16;
/** Its writer tells of themselves. */
export const IS_PERSONAL = 32;
export const TRAITS_END = 64;

/** No text gives these terms, since none of its terms holds punctuation. */
export const spokenBy = (name: string): string => `@${name}`;
export const spokenTo = (name: string): string => `>${name}`;
/** The terms that a query seeks along with a word, which the index therefore keeps beside it. */
export const NAME_MARKS: readonly string[] = [spokenBy(""), spokenTo("")];

/** In UTF-16 units. A paragraph or so: enough to make sense alone, and little enough to quote several. */
const SHORTEST = 350;
const LONGEST = 700;
const BREAKS = ["\n\n", "\n", ". ", "。", " ", ","];
/** "Thanks, Ann!" and "Hi Ann," */
const ADDRESS = /(?:, |\b(?:Hi|Hey|Hello|Thanks) )([A-Z][a-z]+)[,.!?]/;

export function* passagesOf({ role, text, speaker, toolName }: Source): Iterable<Passage> {
  const by = role === "user" ? BY_USER : role === "assistant" ? BY_ASSISTANT : 0;
  const name = speaker ?? (by ? namedSpeakerOf(text) : undefined);
  const names = termsOf(headOf(name ?? "", 64));
  const labels = [...names, ...names.map(spokenBy), ...termsOf(headOf(toolName ?? "", 64))];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = endOfPassage(text, start);
    const terms = new Map<string, number>();
    const length = eachTerm(text, start, end, (term) => terms.set(term, (terms.get(term) ?? 0) + 1));
    if (terms.size === 0) continue;
    for (const label of labels) if (!terms.has(label)) terms.set(label, 1);
    let traits = by | (by && end - start < text.length ? IS_PART : 0);
    if (by) {
      const said = text.slice(start, end);
      if (by === BY_USER ? asks(said) : QUESTION_MARK.test(said)) traits |= ASKS;
      if (TELLS_TIME.test(said)) traits |= HAS_TIME;
      if (OF_ASKER.test(said)) traits |= IS_PERSONAL;
      const addressed = ADDRESS.exec(said)?.[1];
      if (addressed) terms.set(spokenTo(termOf(addressed)), 1);
    }
    yield { start, end, terms, length: Math.max(1, length), traits };
  }
}

const ENCODED = /[\w+/=-]+/y;

function endOfPassage(text: string, start: number): number {
  if (text.length - start <= LONGEST) return text.length;
  const stretch = text.slice(start + SHORTEST, start + LONGEST);
  for (const mark of BREAKS) {
    const at = stretch.lastIndexOf(mark);
    if (at >= 0) return start + SHORTEST + at + mark.length;
  }
  // Encoded data stays in one passage however long it is, and so costs a few terms.
  ENCODED.lastIndex = start + SHORTEST;
  return ENCODED.test(text) && ENCODED.lastIndex > start + LONGEST
    ? ENCODED.lastIndex
    : headOf(text, start + LONGEST).length;
}
