import { Tiktoken } from "js-tiktoken/lite";
import ranks from "js-tiktoken/ranks/o200k_base";

export function loadEncoder(): (word: string) => number {
  const encoder = new Tiktoken({ ...ranks, pat_str: "[^]+" });
  return (word) => encoder.encode(word, [], []).length;
}
