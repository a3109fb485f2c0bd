import { isObject, type JsonObject, nestsDeeper } from "../shared/json.js";
import { MAX_NESTING } from "../shared/limits.js";
import type { Entry, Header } from "./entry.js";

/** The record on a line, or `undefined` if the line is damaged. */
export function parseRecord(text: string): JsonObject | undefined {
  try {
    const record: unknown = JSON.parse(text);
    return isObject(record) && typeof record.type === "string" && !nestsDeeper(record, MAX_NESTING + 1)
      ? record
      : undefined;
  } catch {
    return undefined;
  }
}

export function asHeader(record: JsonObject | undefined): Header | undefined {
  return record?.type === "session" ? (record as unknown as Header) : undefined;
}

/** A record as an entry, or `undefined` if it lacks what its type needs. One with no id is named for its position. */
export function asEntry(record: JsonObject | undefined, position: number): Entry | undefined {
  if (!record || record.type === "session") return undefined;
  if (record.type === "message" && !isObject(record.message)) return undefined;
  if (record.type === "compaction" && typeof record.summary !== "string") return undefined;
  return (typeof record.id === "string" ? record : { ...record, id: `line-${position}` }) as unknown as Entry;
}
