import { isObject, type JsonObject } from "../shared/json.js";
import { type Entry, newEntryId } from "./entry.js";
import { retractionOf } from "./own-entries.js";

// OpenClaw and pi know no retractions, but they find an entry by the last line that has its id. A mask is such a line,
// with the same parent and no content, so their way to the root passes through it and misses the message.

const MASK = "threadkeep.mask";

/** The lines for these entries, with masks before each retraction. `earlier` is what the file has before them. */
export function linesWithMasks(entries: readonly Entry[], earlier: readonly Entry[] = []): string[] {
  return withMasks(entries, earlier).map((entry) => JSON.stringify(entry));
}

export function withMasks(entries: readonly Entry[], earlier: readonly Entry[] = []): readonly Entry[] {
  if (!entries.some(retractionOf)) return entries;
  let parents: Map<string, string | null> | undefined;
  return entries.flatMap((entry) => {
    const masks = (retractionOf(entry)?.ids ?? []).flatMap((id): Entry | [] => {
      parents ??= parentsOf([...earlier, ...entries]);
      const parentId = parents.get(id);
      if (parentId === undefined) return [];
      const { timestamp } = entry;
      // As a side entry it moves no leaf, should the write end here.
      return {
        type: "custom",
        id,
        parentId,
        timestamp,
        appendMode: "side",
        customType: MASK,
        data: { id: newEntryId() },
      };
    });
    return [...masks, entry];
  });
}

/** An entry that names no parent follows the one before it. */
function parentsOf(entries: readonly Entry[]): Map<string, string | null> {
  return new Map(
    entries.map(({ id, parentId }, at) => [id, parentId === undefined ? (entries[at - 1]?.id ?? null) : parentId]),
  );
}

/** To us a mask is a line outside the tree, under an id of its own. */
export function unmasked(record: JsonObject): JsonObject {
  if (record.customType !== MASK || record.type !== "custom" || !isObject(record.data)) return record;
  return { type: MASK, id: record.data.id, timestamp: record.timestamp, appendMode: "side" };
}
