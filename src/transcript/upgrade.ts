import { isObject } from "../shared/json.js";
import { TRANSCRIPT_VERSION } from "./entry.js";
import { parseRecord } from "./parse-line.js";

/** The lines of a version 1 transcript, which is a list, as the lines of a tree. Damaged lines stay as they are. */
export function upgradeVersion1(lines: readonly string[]): string[] {
  // By record, the header first. They are the same on every reading, so an id stays good when the file is rewritten.
  const ids: Array<string | null> = [];
  return lines.map((line) => {
    const record = parseRecord(line);
    if (!record) return line;
    if (ids.length === 0) {
      ids.push(null);
      const parentSession = record.parentSession ?? record.branchedFrom;
      return JSON.stringify({ ...record, version: TRANSCRIPT_VERSION, parentSession });
    }
    const { type, firstKeptEntryIndex, ...fields } = record;
    const parentId = ids.at(-1);
    const id = typeof fields.id === "string" ? fields.id : ids.length.toString(16).padStart(8, "0");
    ids.push(id);
    if (typeof firstKeptEntryIndex === "number") fields.firstKeptEntryId = ids[firstKeptEntryIndex] ?? id;
    if (isObject(fields.message) && fields.message.role === "hookMessage") fields.message.role = "custom";
    return JSON.stringify({ type, ...fields, id, parentId });
  });
}
