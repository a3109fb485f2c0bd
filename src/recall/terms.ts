import { headOf } from "../shared/text.js";
import { FUNCTION_WORDS } from "./function-words.js";

/** Something to look for in folded text. */
export interface Term {
  text: string;
  weight: number;
}

const MOST_QUERY_LENGTH = 1000;
const MOST_TERMS = 64;
/** Where an identifier divides: at punctuation, and at the humps of camelCase. */
const JOINT = /[^\p{L}\p{M}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u;
/** A run without spaces, less the punctuation around it. */
const RUN = /[\p{L}\p{N}](?:\S*[\p{L}\p{M}\p{N}])?|\p{Extended_Pictographic}/gu;
const ENGLISH_ENDING = /(?<=^[a-z]{4,})(?:ing|ed|ies|es|s|e|y)$/;
const ENDING_HERE = /ing|ed|ies|es|s|e|y/y;
const POSSESSIVE = /['’]s\b/g;
const FUNCTION_WEIGHT = 0.05;

export const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

/** Text without the differences of case, width and accent. */
export function fold(text: string): string {
  if (isAscii(text)) return text.toLowerCase();
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replaceAll("ς", "σ");
}

/**
 * A query's words, its identifiers whole and in parts, and its pairs of neighbours. Only the query is divided into
 * words: messages are searched as they are, which is quicker, and cannot divide a name differently.
 */
export function termsOf(query: string): Term[] {
  const text = headOf(query, MOST_QUERY_LENGTH);
  const terms = new Map<string, Term>();
  const add = (given: string, weight: number): void => {
    const folded = fold(given);
    const stem = folded.replace(ENGLISH_ENDING, "");
    if (!stem || terms.has(stem)) return;
    terms.set(stem, { text: stem, weight: FUNCTION_WORDS.has(folded) ? weight * FUNCTION_WEIGHT : weight });
  };
  const segments = new Intl.Segmenter("und", { granularity: "word" }).segment(text.replace(POSSESSIVE, "  "));
  const words = [...segments].filter(({ isWordLike }) => isWordLike);
  for (const { segment } of words) add(segment, 1);
  for (const run of text.replace(POSSESSIVE, "").match(RUN) ?? []) add(run, 1);
  for (const part of words.flatMap(({ segment }) => segment.split(JOINT))) add(part, 0.5);
  // A name that the segmenter's dictionary lacks comes out in pieces, which count for more side by side.
  for (const [at, { index, segment }] of words.entries()) {
    const previous = words[at - 1];
    if (previous && ![previous.segment, segment].some((word) => FUNCTION_WORDS.has(fold(word))))
      add(text.slice(previous.index, index + segment.length), 0.5);
  }
  if (terms.size === 0) add(text.trim(), 1);
  return [...terms.values()].slice(0, MOST_TERMS);
}

/** Letters and digits of the scripts that put spaces between words. In the others, any place may be a word's edge. */
const IN_WORD = /(?![\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Mymr}])[\p{L}\p{N}]/u;

/** `IN_WORD` for each UTF-16 unit: 0 until it is first asked, then 1 or -1. A search asks millions of times. */
const inWord = new Int8Array(0x10000);

function isInWord(text: string, index: number): boolean {
  if (index < 0 || index >= text.length) return false;
  const unit = text.charCodeAt(index);
  inWord[unit] ||= IN_WORD.test(text.charAt(index)) ? 1 : -1;
  return inWord[unit] === 1;
}

const isEdge = (text: string, index: number): boolean => !isInWord(text, index - 1) || !isInWord(text, index);

/** Whether the `length` units at `at` are not part of a longer word or number, but for an English ending. */
export function standsAlone(text: string, at: number, length: number): boolean {
  if (!isEdge(text, at)) return false;
  if (isEdge(text, at + length)) return true;
  ENDING_HERE.lastIndex = at + length;
  return length >= 4 && ENDING_HERE.test(text) && isEdge(text, ENDING_HERE.lastIndex);
}
