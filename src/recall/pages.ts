import { headOf } from "../shared/text.js";

/** How far back the start of a character is looked for. The segmenter is slow on long text, so it gets only this. */
const LONGEST_CHARACTER = 48;

/** The text between two places, each moved back to the start of a character with its marks, or of a joined emoji. */
export function sliceWhole(text: string, start: number, end: number): string {
  return text.slice(characterStart(text, start), characterStart(text, end));
}

function characterStart(text: string, at: number): number {
  if (at <= 0 || at >= text.length) return Math.max(0, at);
  // The segmenter takes milliseconds to load, and never joins these.
  if (/^[ -~\n]{2}$/.test(text.slice(at - 1, at + 1))) return at;
  const from = headOf(text, Math.max(0, at - LONGEST_CHARACTER)).length;
  const around = new Intl.Segmenter("und", { granularity: "grapheme" }).segment(text.slice(from, at + 2));
  return from + (around.containing(at - from)?.index ?? 0);
}

export function pageOf(text: string, page: number, length: number): { text: string; pages: number } {
  return {
    text: sliceWhole(text, (page - 1) * length, page * length),
    pages: Math.max(1, Math.ceil(text.length / length)),
  };
}
