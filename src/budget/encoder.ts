import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** tiktoken's WASM. It only ever gets single words, and without a pattern of its own it loads and runs much faster. */
export function loadEncoder(): (word: string) => number {
  const require = createRequire(import.meta.url);
  const lite: typeof import("tiktoken/lite") = require("tiktoken/lite");
  const ranks = readFileSync(require.resolve("tiktoken/encoders/o200k_base.json"), "utf8");
  const encoder = new lite.Tiktoken(JSON.parse(ranks).bpe_ranks, {}, "(?s).+");
  return (word) => encoder.encode_ordinary(word).length;
}
