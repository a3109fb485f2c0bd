import { LEAST_FILE, Slimmer } from "../context/slim.js";
import { ThreadkeepError } from "../shared/error.js";
import type { Storage } from "../storage/storage.js";
import type { Entry } from "../transcript/entry.js";
import { withMasks } from "../transcript/mask.js";
import { omissionOf, restored } from "../transcript/omission.js";
import { asEntry, parseRecord } from "../transcript/parse-line.js";
import { TranscriptReader } from "./transcript-reader.js";

// Reads back what slim entries lack.

interface Found {
  original: Entry;
  reader: TranscriptReader;
  /** The position of the next line, if there is one. */
  next: number | undefined;
}

/** Finds the originals of slim entries, newest first, with one pass over the end of each transcript. */
async function* find(storage: Storage, slim: readonly Entry[]): AsyncIterable<Found> {
  for (const log of new Set(slim.flatMap((entry) => omissionOf(entry)?.log ?? []))) {
    const sought = new Set(slim.flatMap((entry) => (omissionOf(entry)?.log === log ? entry.id : [])));
    const reader = await TranscriptReader.open(storage, log, () => {});
    let next: number | undefined;
    for await (const batch of reader.backward(undefined)) {
      for (const { text, position } of batch) {
        const original = text.length > LEAST_FILE ? asEntry(parseRecord(text), position) : undefined;
        if (original && sought.delete(original.id)) yield { original, reader, next };
        next = position;
      }
      if (sought.size === 0) break;
    }
    if (sought.size > 0) throw changed(storage, log);
  }
}

function changed(storage: Storage, log: string): ThreadkeepError {
  return new ThreadkeepError("LOG_CHANGED", `${storage.locate(log)} was changed while it was being read. Try again.`);
}

/** A branch with all its text and, if `withFiles`, the bytes of its files too. The same array if it lacks nothing. */
export async function withOriginals(
  storage: Storage,
  branch: readonly Entry[],
  withFiles: boolean,
): Promise<readonly Entry[]> {
  const lacking = branch.filter((entry) => (withFiles ? omissionOf(entry) : omissionOf(entry)?.textChars));
  const log = lacking[0] && omissionOf(lacking[0])?.log;
  if (log === undefined) return branch;
  const slimmer = new Slimmer(true);
  if (!withFiles) for (const entry of branch.toReversed()) if (entry.type === "custom") slimmer.visit(entry, log);
  const originals = new Map<string, Entry>();
  for await (const { original } of find(storage, lacking)) originals.set(original.id, slimmer.visit(original, log));
  return branch.map((entry) => originals.get(entry.id) ?? entry);
}

/** The lines of a transcript that begins as a copy. It holds one original at a time. */
export async function* linesOfCopy(storage: Storage, header: string, entries: readonly Entry[]): AsyncIterable<string> {
  const places = new Map<string, Omit<Found, "original">>();
  for await (const { original, ...place } of find(storage, entries)) places.set(original.id, place);
  yield header;
  for (const entry of withMasks(entries)) {
    const place = omissionOf(entry) && places.get(entry.id);
    yield JSON.stringify(place ? restored(entry, await readAt(storage, place, entry.id)) : entry);
  }
}

async function readAt(storage: Storage, { reader, next }: Omit<Found, "original">, id: string): Promise<Entry> {
  for await (const batch of reader.backward(next)) {
    for (const { text, position } of batch) {
      const entry = asEntry(parseRecord(text), position);
      if (entry?.id === id) return entry;
    }
  }
  throw changed(storage, reader.name);
}
