import { sumOf } from "../shared/numbers.js";
import { sliceWhole } from "./pages.js";
import type { Query } from "./query.js";
import { eachTerm } from "./terms.js";

interface Range {
  start: number;
  end: number;
}

/** The stretch of `text`, about `length` long, around the place in the passage that holds most of the query. */
export function excerptOf(
  text: string,
  query: Query,
  passage: Range,
  length: number,
): { excerpt: string; offset: number } {
  const offset = bestPlace(text, query, passage, Math.ceil(length * 0.7));
  const start = Math.max(0, Math.min(offset - Math.floor(length * 0.15), text.length - length));
  const end = start + length;
  return { excerpt: (start > 0 ? "…" : "") + sliceWhole(text, start, end) + (end < text.length ? "…" : ""), offset };
}

function bestPlace(text: string, { weights }: Query, { start, end }: Range, width: number): number {
  const found: Array<{ term: string; at: number }> = [];
  eachTerm(text, start, Math.min(end, text.length), (term, at) => weights.has(term) && found.push({ term, at }));
  let best = { at: start, score: 0 };
  for (const { at } of found) {
    const terms = new Set(found.filter((other) => other.at >= at && other.at < at + width).map(({ term }) => term));
    const score = sumOf([...terms], (term) => weights.get(term) ?? 0);
    if (score > best.score) best = { at, score };
  }
  return best.at;
}
