import { Slimmer } from "../context/slim.js";
import { byteLength } from "../shared/platform/bytes.js";
import type { LogLine, Storage } from "../storage/storage.js";
import { type Entry, isUnknownType } from "../transcript/entry.js";
import { omissionOf } from "../transcript/omission.js";
import { asEntry, hasUnknownRole, parseRecord } from "../transcript/parse-line.js";
import { backwardFrom } from "./fetched-tail.js";
import type { LiveBranch } from "./live-branch.js";

/**
 * Extends a branch by the last `bytes` of its log, if those are whole lines that simply go on from its tip. Otherwise it
 * changes nothing and gives false. The caller has to know that the lines before them are as they were.
 */
export async function readGrowth(
  storage: Storage,
  name: string,
  live: LiveBranch,
  bytes: number,
  tail?: LogLine[],
): Promise<boolean> {
  if (bytes <= 0) return false;
  const slimmer = new Slimmer();
  const added: Entry[] = [];
  let left = bytes;
  let chars = 0;
  let omitted = 0;
  for await (const batch of backwardFrom(storage, name, tail)) {
    for (const { text, position } of batch) {
      if (left <= 0) break;
      left -= byteLength(text) + 1;
      const entry = asEntry(parseRecord(text), position);
      if (!entry || !isPlain(entry)) return false;
      if (entry.appendMode === "side") continue;
      if (added.length > 0 && added.at(-1)?.parentId !== entry.id) return false;
      const slim = slimmer.visit(entry, name);
      added.push(slim);
      chars += text.length;
      omitted += omissionOf(slim)?.chars ?? 0;
    }
    if (left <= 0) break;
  }
  if (left !== 0 || added.at(-1)?.parentId !== live.tip) return false;
  added.reverse();
  if (!findsKeptEntry(live.entries, added)) return false;
  live.extend(added, chars - omitted);
  live.released += omitted;
  return true;
}

function isPlain(entry: Entry): boolean {
  if (entry.type === "leaf" || entry.type === "reset" || hasUnknownRole(entry)) return false;
  return entry.appendMode === "side" || !isUnknownType(entry);
}

function findsKeptEntry(known: readonly Entry[], added: readonly Entry[]): boolean {
  const compaction = added.findLast((entry) => entry.type === "compaction");
  if (!compaction) return true;
  const upTo = [...known, ...added.slice(0, added.indexOf(compaction) + 1)];
  return upTo.some(({ id }) => id === compaction.firstKeptEntryId);
}
