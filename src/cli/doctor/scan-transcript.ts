import { createHash } from "node:crypto";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { firstFew } from "../../shared/text.js";
import type { Storage } from "../../storage/storage.js";
import { type Entry, isBoundary } from "../../transcript/entry.js";
import { asEntry, asHeader, hasUnknownRole, parseRecord } from "../../transcript/parse-line.js";
import { counted } from "../shared/output.js";

export interface Damage {
  /** In words. Empty if the transcript is sound. */
  faults: string[];
  lacksHeader: boolean;
  /** In words, the messages whose role is unknown. Only a person can tell who wrote them, so no repair covers them. */
  unplaced: string | undefined;
  /** For the position of each entry whose parent is missing, where the gap is: at a damaged line, or at the entry. */
  gaps: Map<number, number>;
}

/** Reads from the end, so that only the parents which have not turned up yet are held: one, in a plain chain. */
export async function scanTranscript(storage: Storage, name: string, signal: AbortSignal): Promise<Damage> {
  const awaited = new Map<string, number[]>();
  const gaps = new Map<number, number>();
  const unreadable: number[] = [];
  let [unreadableCount, isLast, isTorn, lacksHeader, isCompacted] = [0, true, false, false, false];
  let hasRecord = false;
  const unplacedIds: string[] = [];
  let unplacedCount = 0;
  for await (const batch of storage.readLogBackward(name)) {
    signal.throwIfAborted();
    for (const { text, position } of batch) {
      const record = parseRecord(text);
      const entry = asEntry(record, position);
      hasRecord ||= record !== undefined;
      if (record || !hasRecord) lacksHeader = !asHeader(record);
      if (entry) {
        const { id, parentId, type } = entry;
        awaited.delete(id);
        if (hasUnknownRole(entry) && ++unplacedCount <= 5) unplacedIds.unshift(JSON.stringify(id));
        isCompacted ||= type === "compaction";
        if (typeof parentId === "string" && type !== "leaf" && !awaited.get(parentId)?.push(position))
          awaited.set(parentId, [position]);
      } else if (!asHeader(record)) {
        if (isLast && !record) isTorn = true;
        else if (++unreadableCount <= 5) unreadable.unshift(position);
        for (const [, id = ""] of text.matchAll(/"id":"([^"]{1,200})"/g)) {
          for (const child of awaited.get(id) ?? []) gaps.set(child, position);
          awaited.delete(id);
        }
      }
      isLast = false;
    }
  }
  for (const children of awaited.values()) for (const child of children) gaps.set(child, child);
  const faults = [
    lacksHeader && "Its header is missing.",
    unreadableCount > 0 &&
      `${counted(unreadableCount, "line")} cannot be read, at position ${firstFew(unreadable, unreadableCount)}.`,
    isTorn && "Its last line is torn.",
    gaps.size > 0 && `It has ${counted(gaps.size, "gap")}, where an entry's parent is missing.`,
    isCompacted &&
      (await outlineOf(storage, name)).lacksKeptEntry &&
      "Its last compaction's first kept entry is missing.",
  ].filter((fault) => fault !== false);
  const unplaced =
    unplacedCount > 0
      ? `The model does not see ${counted(unplacedCount, "message")} with an unknown role: ${firstFew(unplacedIds, unplacedCount)}. Correct the role by hand.`
      : undefined;
  return { faults, lacksHeader, unplaced, gaps };
}

/** The live branch as a manager reads it, without holding what follows the last compaction. */
export interface Outline {
  /** Of the ids of its entries, in order. */
  digest: string;
  boundaryId: string | undefined;
  firstKeptId: string | undefined;
  lacksKeptEntry: boolean;
}

export async function outlineOf(storage: Storage, name: string): Promise<Outline> {
  let hash = createHash("sha256");
  let leafId: string | undefined;
  let isPastBoundary = false;
  const keeps = (entry: Entry): boolean => {
    // A long kept range makes the reader start over.
    if (entry.id === leafId) [hash, isPastBoundary] = [createHash("sha256"), false];
    leafId ??= entry.id;
    isPastBoundary ||= isBoundary(entry);
    if (!isPastBoundary) hash.update(JSON.stringify(entry.id));
    return isPastBoundary;
  };
  const reader = await TranscriptReader.open(storage, name, () => {});
  const { entries, lacksKeptEntry } = await reader.branch({ keeps });
  const kept = entries.map(({ id }) => id);
  const digest = hash.update(JSON.stringify(kept)).digest("hex");
  return { digest, boundaryId: kept.at(-1), firstKeptId: kept[0], lacksKeptEntry };
}
