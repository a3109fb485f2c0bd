import { isObject } from "../shared/json.js";
import type { LogInfo } from "../storage/storage.js";
import type { SessionEntry } from "../store/session-entry.js";

/**
 * Says that a transcript came from one version to another by appends alone. It is kept on the row, which a turn writes
 * anyway. An edit gives a version that no seal ends at, and whoever reads that version begins a new seal from it.
 */
export interface LogSeal {
  since: string;
  version: string;
}

/** The earliest version from which the log is known to have only grown. */
export function unbrokenSince({ version }: LogInfo, row: SessionEntry | undefined): string {
  const logSeal = row?.logSeal;
  return isObject(logSeal) && logSeal.version === version && typeof logSeal.since === "string"
    ? logSeal.since
    : version;
}
