import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { wordCounterOf } from "./counter-ranks.js";

/** The ranks are read only now, and let go of once they are packed. */
export function loadEncoder(): (word: string) => number {
  const file = createRequire(import.meta.url).resolve("tiktoken/encoders/o200k_base.json");
  return wordCounterOf(JSON.parse(readFileSync(file, "utf8")).bpe_ranks);
}
