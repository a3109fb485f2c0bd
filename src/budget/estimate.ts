import { clamp } from "../shared/numbers.js";

/** What a character costs when it begins a run of its kind, and when it goes on with one. */
interface Kind {
  begins: number;
  goesOn: number;
}

// Fitted to `o200k_base` on code, tool output, prose in ten languages, hex and base64.
const LOWER: Kind = { begins: 0.46, goesOn: 0.06 };
const UPPER: Kind = { begins: 0.66, goesOn: 0.77 };
const DIGIT: Kind = { begins: 1.5, goesOn: 0.3 };
const SPACE: Kind = { begins: 0.32, goesOn: 0.04 };
const LINE_END: Kind = { begins: 0.44, goesOn: 0.02 };
const PUNCTUATION: Kind = { begins: 0.77, goesOn: 0.22 };
const ACCENTED: Kind = { begins: 1.64, goesOn: 0.5 };
/** From Greek to Arabic. */
const ALPHABET: Kind = { begins: 0.4, goesOn: 0.18 };
/** The scripts of India and South-East Asia. */
const SYLLABIC: Kind = { begins: 0.32, goesOn: 0.35 };
const SYMBOL: Kind = { begins: 1.99, goesOn: 0.3 };
const CJK: Kind = { begins: 0.6, goesOn: 0.68 };
const SURROGATE: Kind = { begins: 0.68, goesOn: 0.96 };
const CAPITAL_WITHIN_WORD = 1.21;

const WINDOW = 32;
/** A window is read for each stretch of this length, within these bounds. */
const STRIDE = 256;
const LEAST_WINDOWS = 8;
const MOST_WINDOWS = 256;

/** A guess at `countTokens` from samples of the text, without the encoder. It is no bound, and is poor for a short text. */
export function estimateTokens(text: string): number {
  if (text.length <= LEAST_WINDOWS * WINDOW) return Math.round(costOf(text, 0, text.length));
  const windows = clamp(Math.ceil(text.length / STRIDE), LEAST_WINDOWS, MOST_WINDOWS);
  const stretch = text.length / windows;
  let cost = 0;
  for (let at = 0; at < windows; at++) {
    // An even spacing would meet the same column of every row of a table.
    const start = Math.floor(at * stretch + (((at + text.length) * Math.SQRT2) % 1) * (stretch - WINDOW));
    cost += costOf(text, start, start + WINDOW);
  }
  return Math.round((cost * stretch) / WINDOW);
}

function costOf(text: string, start: number, end: number): number {
  let previous = start > 0 ? kindOf(text.charCodeAt(start - 1)) : SPACE;
  let cost = 0;
  for (let at = start; at < end; at++) {
    const kind = kindOf(text.charCodeAt(at));
    if (kind === previous || (kind === LOWER && (previous === UPPER || previous === ACCENTED))) cost += kind.goesOn;
    else cost += kind === UPPER && previous === LOWER ? CAPITAL_WITHIN_WORD : kind.begins;
    previous = kind;
  }
  return cost;
}

function kindOf(code: number): Kind {
  if (code >= 0x61 && code <= 0x7a) return LOWER;
  if (code === 0x20 || code === 0x09) return SPACE;
  if (code >= 0x41 && code <= 0x5a) return UPPER;
  if (code >= 0x30 && code <= 0x39) return DIGIT;
  if (code === 0x0a || code === 0x0d) return LINE_END;
  if (code < 0xc0) return PUNCTUATION;
  if (code < 0x370) return ACCENTED;
  if (code < 0x900) return ALPHABET;
  if (code < 0x1e00) return SYLLABIC;
  if (code < 0x2000) return ACCENTED;
  if (code < 0x3000) return SYMBOL;
  return code >= 0xd800 && code < 0xe000 ? SURROGATE : CJK;
}
