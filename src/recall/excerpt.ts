import { sumOf } from "../shared/numbers.js";
import { sliceWhole } from "./pages.js";
import { fold, standsAlone, type Term } from "./terms.js";

const STEP = 16;

/** The stretch of `text`, about `length` long, that holds the most telling terms. */
export function excerptOf(text: string, terms: readonly Term[], length: number): { excerpt: string; offset: number } {
  const offset = unfolded(text, bestPlace(fold(text), terms, Math.ceil(length * 0.7)));
  const start = Math.max(0, Math.min(offset - Math.floor(length * 0.15), text.length - length));
  const end = start + length;
  return { excerpt: (start > 0 ? "…" : "") + sliceWhole(text, start, end) + (end < text.length ? "…" : ""), offset };
}

/** The first match in the best of the stretches, which overlap by half. */
function bestPlace(folded: string, terms: readonly Term[], width: number): number {
  let best = { at: 0, score: 0 };
  for (let start = 0; start < folded.length; start += Math.ceil(width / 2)) {
    const stretch = folded.slice(start, start + width);
    const found = terms.flatMap(({ text, weight }) => {
      const at = stretch.indexOf(text);
      return at < 0 ? [] : { at: start + at, weight: weight * (standsAlone(folded, start + at, text.length) ? 2 : 1) };
    });
    const score = sumOf(found, ({ weight }) => weight);
    if (score > best.score) best = { at: Math.min(...found.map(({ at }) => at)), score };
  }
  return best.at;
}

/** Folding changes lengths, so a place is found again by folding up to it, in long steps and then in short ones. */
function unfolded(text: string, place: number): number {
  let [at, passed] = [0, 0];
  for (const step of [STEP * 256, STEP]) {
    for (; at + step <= text.length; at += step) {
      const { length } = fold(text.slice(at, at + step));
      if (passed + length > place) break;
      passed += length;
    }
  }
  return Math.min(text.length, at + Math.min(STEP, place - passed));
}
