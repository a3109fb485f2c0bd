import type { Corpus, Passage, Postings, Source } from "./corpus.js";
import { passagesOf } from "./passages.js";

/** A few sources, indexed in memory. They are given oldest first. */
export class SmallCorpus<S extends Source> {
  private readonly passages: Array<Omit<Passage, "terms"> & { source: number }> = [];
  /** By term: a passage, how often it holds the term, the next passage, and so on. */
  private readonly occurrences = new Map<string, number[]>();
  private readonly columns: Omit<Corpus, "postings" | "isInReach">;

  constructor(private readonly sources: readonly S[]) {
    const { passages, occurrences } = this;
    for (const [source, each] of sources.entries())
      for (const { terms, ...passage } of passagesOf(each)) {
        for (const [term, count] of terms) {
          const list = occurrences.get(term);
          if (list) list.push(passages.length, count);
          else occurrences.set(term, [passages.length, count]);
        }
        passages.push({ ...passage, source });
      }
    this.columns = {
      size: passages.length,
      totalLength: passages.reduce((sum, { length }) => sum + length, 0),
      lengths: Uint16Array.from(passages, ({ length }) => length),
      traits: Uint8Array.from(passages, ({ traits }) => traits),
      minutes: Uint32Array.from(passages, ({ source }) => (sources[source] as S).time / 60_000),
      sources: Uint32Array.from(passages, ({ source }) => source),
    };
  }

  corpusFor(terms: readonly string[]): Corpus {
    const postings = new Map<string, Postings>();
    for (const term of terms) {
      const list = this.occurrences.get(term);
      if (!list) continue;
      postings.set(term, {
        passages: Uint32Array.from(list.filter((_, at) => at % 2 === 0)),
        counts: Uint8Array.from(
          list.filter((_, at) => at % 2 === 1),
          (count) => Math.min(255, count),
        ),
      });
    }
    return { ...this.columns, postings, isInReach: () => true };
  }

  at(passage: number): { source: S; start: number; end: number } {
    const { source, start, end } = this.passages[passage] as (typeof this.passages)[number];
    return { source: this.sources[source] as S, start, end };
  }
}
