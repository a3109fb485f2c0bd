import type { Corpus } from "./corpus.js";
import { BY_ASSISTANT, BY_USER, spokenBy, spokenTo } from "./passages.js";
import type { Query } from "./query.js";

/** Someone whom a query names, and who speaks in the corpus. */
export interface Speaker {
  name: string;
  said(passage: number): boolean;
}

const LEAST_ADDRESSES = 3;

export function speakersIn({ names }: Query, corpus: Corpus): Speaker[] {
  return names.flatMap((name) => {
    const own = corpus.postings.get(spokenBy(name))?.passages;
    if (own?.length) return { name, said: (passage) => includes(own, passage) };
    const role = roleCalled(name, corpus);
    return role ? { name, said: (passage) => ((corpus.traits[passage] ?? 0) & role) !== 0 } : [];
  });
}

/** Where no message says who wrote it, a name by which one side keeps addressing the other is that other's. */
function roleCalled(name: string, { postings, traits }: Corpus): number {
  const addresses = postings.get(spokenTo(name))?.passages ?? [];
  if (addresses.length < Math.max(LEAST_ADDRESSES, (postings.get(name)?.passages.length ?? 0) / 2)) return 0;
  let byUser = 0;
  for (const passage of addresses) byUser += (traits[passage] ?? 0) & BY_USER;
  if (byUser >= addresses.length * 0.9) return BY_ASSISTANT;
  return byUser <= addresses.length * 0.1 ? BY_USER : 0;
}

function includes(ascending: Uint32Array, value: number): boolean {
  let low = 0;
  for (let high = ascending.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if ((ascending[middle] as number) < value) low = middle + 1;
    else high = middle;
  }
  return ascending[low] === value;
}
