import { standsAlone, type Term } from "./terms.js";

/** BM25's two constants, both low: holding all the words matters more than repeating one, or than being short. */
const SATURATION = 0.25;
const LENGTH_PENALTY = 0.2;
/** Further matches would add next to nothing. */
const MOST_COUNTED = 8;
const PARTIAL_WEIGHT = 0.5;

/** Ranks texts by BM25 as they stream past, and keeps none of them. A term counts as a whole word and as a part of one. */
export class Ranking<Ref extends { digest: string }> {
  /** Each term has two counts: its whole matches, then all its matches. */
  private readonly matches: Array<{ ref: Ref; length: number; counts: Uint8Array }> = [];
  private readonly textsWith: Uint32Array;
  private texts = 0;
  private totalLength = 0;

  constructor(private readonly terms: readonly Term[]) {
    this.textsWith = new Uint32Array(terms.length * 2);
  }

  add(ref: Ref, folded: string): void {
    this.texts += 1;
    this.totalLength += folded.length;
    let counts: Uint8Array | undefined;
    for (const [index, { text }] of this.terms.entries()) {
      let whole = 0;
      let all = 0;
      for (
        let at = folded.indexOf(text);
        at >= 0 && whole < MOST_COUNTED;
        at = folded.indexOf(text, at + text.length)
      ) {
        all += 1;
        if (standsAlone(folded, at, text.length)) whole += 1;
      }
      if (all === 0) continue;
      counts ??= new Uint8Array(this.textsWith.length);
      this.note(counts, index * 2, whole);
      this.note(counts, index * 2 + 1, all);
    }
    if (counts) this.matches.push({ ref, length: folded.length, counts });
  }

  /** The best first. Of equals, the one that was added first, and of texts with one digest, only that one. */
  best(limit: number): Array<{ ref: Ref; score: number }> {
    const weights = Array.from(this.textsWith, (_, slot) => this.weightOf(slot));
    const usualLength = this.totalLength / this.texts;
    const seen = new Set<string>();
    return this.matches
      .filter(({ ref }) => !seen.has(ref.digest) && seen.add(ref.digest))
      .map(({ ref, length, counts }) => {
        // Without a ceiling, a fact deep in a long result would lose to any short message with one common word.
        const damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * Math.min(3, length / usualLength));
        const score = counts.reduce((sum, count, slot) => sum + ((weights[slot] ?? 0) * count) / (count + damping), 0);
        return { ref, score };
      })
      .sort((a, b) => b.score - a.score)
      .slice(0, limit);
  }

  /** The terms, each weighted by how rare it proved to be. */
  get weighted(): Term[] {
    return this.terms.map(({ text }, index) => ({ text, weight: this.weightOf(index * 2 + 1) }));
  }

  private note(counts: Uint8Array, slot: number, count: number): void {
    counts[slot] = Math.min(count, MOST_COUNTED);
    if (count > 0) this.textsWith[slot] = (this.textsWith[slot] ?? 0) + 1;
  }

  private weightOf(slot: number): number {
    const having = this.textsWith[slot] ?? 0;
    const rarity = Math.log(1 + (this.texts - having + 0.5) / (having + 0.5));
    return rarity * (this.terms[slot >> 1]?.weight ?? 0) * (slot % 2 === 0 ? 1 : PARTIAL_WEIGHT);
  }
}
