import type { Corpus } from "./corpus.js";
import { BY_ASSISTANT, BY_USER, spokenBy, spokenTo } from "./passages.js";
import type { Query } from "./query.js";

/** Someone whom a query names, and the passages that they wrote. */
export interface Speaker {
  name: string;
  passages: Uint32Array;
  isRegular: boolean;
}

const LEAST_ADDRESSES = 3;
/** The share of passages that makes a speaker a regular one. */
const REGULAR = 0.1;

export function speakersIn({ names, proper }: Query, corpus: Corpus): Speaker[] {
  return names.flatMap((name) => {
    const passages = corpus.postings.get(spokenBy(name))?.passages;
    if (passages?.length) {
      const isRegular = passages.length >= corpus.size * REGULAR;
      // "Note: …" looks like a speaker's turn too.
      return isRegular || proper.has(name) ? { name, passages, isRegular } : [];
    }
    const role = roleCalled(name, corpus);
    if (!role) return [];
    const all = new Uint32Array(corpus.size).map((_, passage) => passage);
    return { name, passages: all.filter((passage) => (corpus.traits[passage] as number) & role), isRegular: true };
  });
}

/** Where no message says who wrote it, a name by which one side keeps addressing the other is that other's. */
function roleCalled(name: string, { postings, traits }: Corpus): number {
  const addresses = postings.get(spokenTo(name))?.passages ?? [];
  if (addresses.length < Math.max(LEAST_ADDRESSES, (postings.get(name)?.passages.length ?? 0) / 2)) return 0;
  let byUser = 0;
  for (const passage of addresses) byUser += (traits[passage] as number) & BY_USER;
  if (byUser >= addresses.length * 0.9) return BY_ASSISTANT;
  return byUser <= addresses.length * 0.1 ? BY_USER : 0;
}
