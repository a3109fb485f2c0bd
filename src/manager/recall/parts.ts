import { LRUCache } from "lru-cache";
import { bytesIn, type Layout, type Table, unpacked } from "../../recall/index-format/packing.js";
import { memoByIdentity } from "../../shared/memo.js";
import type { Runtime } from "../core/runtime.js";
import { StaleIndex, type StoredSegment } from "./snapshot.js";

// The parts of stored segments are read when they are needed, and kept for a while.

const CACHE_BYTES = 32 * 1024 * 1024;
/** A segment up to this size has all its pages or shards read in one go, so that later look-ups in a usual history need no reads. */
const READ_WHOLE_BYTES = 256 * 1024;

/** A segment's pages, or its shards. */
export interface Parts<T> {
  stored: StoredSegment;
  layout: Layout<T>;
  /** The number of the first among all its parts. */
  first: number;
  length: number;
}

const cacheOf = memoByIdentity(
  (_: Runtime) =>
    new LRUCache<string, object>({
      maxSize: CACHE_BYTES,
      sizeCalculation: (part) => bytesIn(part) + 200 * Object.keys(part).length,
    }),
);

export const placeOfPart = (name: string, part: number): string => `${name} ${part}`;

export function remember(runtime: Runtime, name: string, parts: readonly object[]): void {
  for (const [at, part] of parts.entries()) cacheOf(runtime).set(placeOfPart(name, at), part);
}

/** Those from one to another, both included, from the storage. */
export async function readParts<T extends Table<T>>(
  { storage }: Runtime,
  { stored, layout, first, length }: Parts<T>,
  from = 0,
  to: number = length - 1,
): Promise<T[]> {
  const { name, parts } = stored;
  const found: T[] = [];
  reading: for await (const batch of storage.readLogBackward(name, parts[first + to + 1])) {
    for (const { text } of batch) {
      const part = unpacked(text, layout, placeOfPart(name, first + to - found.length));
      if (!part) break reading;
      if (found.push(part) > to - from) return found.reverse();
    }
  }
  throw new StaleIndex(`${name} is missing or damaged.`);
}

/** One for each of these numbers. */
export async function partsAt<T extends Table<T>>(
  runtime: Runtime,
  parts: Parts<T>,
  wanted: readonly number[],
): Promise<T[]> {
  const { stored, first, length } = parts;
  const cache = cacheOf(runtime);
  const found = new Map(wanted.map((at) => [at, cache.get(placeOfPart(stored.name, first + at)) as T | undefined]));
  const load = async (from: number, to: number): Promise<void> => {
    for (const [at, part] of (await readParts(runtime, parts, from, to)).entries()) {
      found.set(from + at, part);
      cache.set(placeOfPart(stored.name, first + from + at), part);
    }
  };
  const lacking = [...found.keys()].filter((at) => !found.get(at));
  if (lacking.length > 0 && stored.bytes <= READ_WHOLE_BYTES) await load(0, length - 1);
  else await Promise.all(lacking.map((at) => load(at, at)));
  return wanted.map((at) => found.get(at) as T);
}
