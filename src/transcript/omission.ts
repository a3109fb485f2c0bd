import type { Entry } from "./entry.js";

/** What a slim entry lacks: heavy content that is out of view, and that only its line in a transcript still has. */
export interface Omission {
  /** The transcript. */
  log: string;
  chars: number;
  /** The part of that which is text, as a summariser would read it, and not the bytes of files. */
  textChars: number;
}

/** A symbol follows an entry into its copies, and can be neither written to a file nor read from one. */
const OMISSION = Symbol("omission");
type Marked = Entry & { [OMISSION]?: Omission };

export const omissionOf = (entry: Entry): Omission | undefined => (entry as Marked)[OMISSION];

export const withOmission = (entry: Entry, omission: Omission | undefined): Entry =>
  ({ ...entry, [OMISSION]: omission }) as Marked;

/** For an entry that nothing else holds yet. */
export function markOmission(entry: Entry, omission: Omission): void {
  (entry as Marked)[OMISSION] = omission;
}

/** As it is stored, so it may be anything. */
export function contentOf(entry: Entry): unknown {
  if (entry.type === "message") return (entry.message as { content?: unknown }).content;
  return entry.type === "custom_message" ? entry.content : undefined;
}

export function withContent(entry: Entry, content: unknown): Entry {
  return (
    entry.type === "message" ? { ...entry, message: { ...entry.message, content } } : { ...entry, content }
  ) as Entry;
}

/** A slim entry, or a changed copy of one, with the content of its original. */
export function restored(entry: Entry, original: Entry): Entry {
  return withOmission(withContent(entry, contentOf(original)), undefined);
}
