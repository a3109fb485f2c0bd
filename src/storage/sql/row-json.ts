import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { unstorableRow } from "../rules.js";

function checked(row: unknown): SessionEntry {
  if (isObject(row) && typeof row.sessionId === "string") return row as SessionEntry;
  throw new Error("it must be an object with a sessionId");
}

export function parseRow(key: string, entry: string): SessionEntry {
  try {
    return checked(JSON.parse(entry));
  } catch (cause) {
    const message = `The row ${JSON.stringify(key)} in threadkeep_rows cannot be read: ${messageOf(cause)}. Repair or delete it.`;
    throw new ThreadkeepError("STORE_CORRUPT", message, { cause });
  }
}

export function serialiseRow(key: string, row: unknown): string {
  try {
    return JSON.stringify(checked(row));
  } catch (cause) {
    throw unstorableRow(key, cause);
  }
}
