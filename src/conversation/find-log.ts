import type { LogInfo, Storage } from "../storage/storage.js";
import { logNamesFor } from "../store/log-names.js";
import type { SessionEntry } from "../store/session-entry.js";
import { isSafeSessionId } from "../transcript/log-name.js";

/** A row's transcript: the one that it names if that exists, or else one that its id and key give. */
export async function findLog(
  storage: Storage,
  row: Pick<SessionEntry, "sessionId" | "sessionFile">,
  key: string,
  /** A log that has just been looked at. */
  known?: LogInfo,
): Promise<{ name: string; info?: LogInfo }> {
  const { names, derived } = logNamesFor(key, row);
  for (const name of names) {
    const info = name === known?.name ? known : await storage.statLog(name);
    if (info) return { name, info };
  }
  return { name: derived };
}

/** A row with an unsafe id has no transcript that may be touched. */
export async function transcriptOf(storage: Storage, row: SessionEntry, key: string): Promise<LogInfo | undefined> {
  return isSafeSessionId(row.sessionId) ? (await findLog(storage, row, key)).info : undefined;
}
