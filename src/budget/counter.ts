import { detached } from "../shared/bytes.js";
import { lazy } from "../shared/memo.js";
import { sumOf } from "../shared/numbers.js";
import type { Pace } from "../shared/pacer.js";
import { headOf } from "../shared/text.js";
import { loadEncoder } from "./encoder.js";

/** Counts the tokens of plain text. */
export type TokenCounter = (text: string) => number;

const PIECE_LENGTH = 8192;
/** tiktoken's time is quadratic in the length of a word, and to it a run of spaces or of punctuation is one word. */
const LONGEST_WORD = 64;
const MOST_WORDS = 32_768;

type Classes = Record<"upper" | "lower" | "letter" | "digit" | "space", string>;

/** The words of `o200k_base`. No token spans two of them, so their counts add up to the text's. */
function wordPattern({ upper, lower, letter, digit, space }: Classes, flags: string): RegExp {
  const words = [
    `[^\\r\\n${letter}${digit}]?(?:[${upper}]*[${lower}]+|[${upper}]+)(?:'(?:[sStTmMdD]|[rRvV][eE]|[lL]{2}))?`,
    `[${digit}]{1,3}`,
    ` ?[^${space}${letter}${digit}]+[\\r\\n/]*`,
    `[${space}]*[\\r\\n]`,
    `[${space}]+(?![^${space}])`,
    `[${space}]`,
  ];
  return new RegExp(words.join("|"), flags);
}

const UNCASED = "\\p{Lm}\\p{Lo}\\p{M}";
const anyWord = lazy(() =>
  wordPattern(
    {
      upper: `\\p{Lu}\\p{Lt}${UNCASED}`,
      lower: `\\p{Ll}${UNCASED}`,
      letter: "\\p{L}",
      digit: "\\p{N}",
      space: "\\p{White_Space}",
    },
    "gu",
  ),
);
/** Most tool output is ASCII, where plain classes find the same words sooner. */
const ASCII_WORD = wordPattern({ upper: "A-Z", lower: "a-z", letter: "A-Za-z", digit: "0-9", space: "\\t-\\r " }, "g");
/** Dashes, curly quotes and the ellipsis are punctuation to both patterns. */
const BEYOND_ASCII = /[\u0080-\u200f\u2028-\uffff]/;
/** Each is one token. Ids and line numbers are most of the words that have not been seen before. */
const SHORT_NUMBER = /^[0-9]{1,3}$/;

const encoder = lazy(loadEncoder);
/** Most words have been seen before, and looking one up is far quicker than encoding it. */
const counts = new Map<string, number>();

/** The `o200k_base` count. The encoder is slow to load, so it loads on first use. Special tokens count as text. */
export function countTokens(text: string): number {
  return sumOverParts(text, PIECE_LENGTH, countPiece);
}

/** The same count of a long text, which lets other work run meanwhile. */
export async function countTokensPaced(text: string, pace: Pace): Promise<number> {
  let tokens = 0;
  for (const piece of partsOf(text, PIECE_LENGTH)) {
    tokens += countPiece(piece);
    await pace();
  }
  return tokens;
}

function countPiece(piece: string): number {
  let tokens = 0;
  for (const word of piece.match(BEYOND_ASCII.test(piece) ? anyWord() : ASCII_WORD) ?? [])
    tokens += word.length > LONGEST_WORD ? sumOverParts(word, LONGEST_WORD, countWord) : countWord(word);
  return tokens;
}

function countWord(word: string): number {
  const known = counts.get(word);
  if (known !== undefined) return known;
  const length = SHORT_NUMBER.test(word) ? 1 : encoder()(word);
  if (counts.size >= MOST_WORDS) counts.clear();
  counts.set(detached(word), length);
  return length;
}

function sumOverParts(text: string, length: number, count: TokenCounter): number {
  return text.length <= length ? count(text) : sumOf(partsOf(text, length), count);
}

function partsOf(text: string, length: number): string[] {
  const parts: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const part = headOf(rest, length);
    parts.push(part);
    rest = rest.slice(part.length);
  }
  return parts;
}
