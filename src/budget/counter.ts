import { createRequire } from "node:module";
import type { Tiktoken } from "tiktoken";
import { headOf } from "../shared/text.js";

/** Counts the tokens of plain text. */
export type TokenCounter = (text: string) => number;

const PIECE_LENGTH = 8192;
/** tiktoken's time is quadratic in the length of a word, and to it a run of spaces or of punctuation is one word. */
const LONG_RUN = /[\p{L}\p{M}]{64}|\s{64}|[^\p{L}\p{M}\p{N}\s]{64}|[\r\n/]{64}/gu;

let encoder: Tiktoken | undefined;

function loadEncoder(): Tiktoken {
  const tiktoken: typeof import("tiktoken") = createRequire(import.meta.url)("tiktoken");
  return tiktoken.get_encoding("o200k_base");
}

/** The `o200k_base` count. The encoder is slow to load, so it loads on first use. Special tokens count as text. */
export function countTokens(text: string): number {
  let tokens = 0;
  let previous = "";
  let previousTokens = 0;
  for (const piece of pieces(text)) {
    encoder ??= loadEncoder();
    if (piece !== previous) previousTokens = encoder.encode_ordinary(piece).length;
    previous = piece;
    tokens += previousTokens;
  }
  return tokens;
}

function* pieces(text: string): Generator<string> {
  for (let rest = text; rest !== ""; ) {
    const piece = headOf(rest, PIECE_LENGTH);
    rest = rest.slice(piece.length);
    let start = 0;
    for (const run of piece.matchAll(LONG_RUN)) {
      const end = run.index + run[0].length;
      yield piece.slice(start, end);
      start = end;
    }
    if (start < piece.length) yield piece.slice(start);
  }
}
