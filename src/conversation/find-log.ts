import type { LogInfo, Storage } from "../storage/storage.js";
import type { SessionEntry } from "../store/session-entry.js";
import { isSafeSessionId, logNamesOf } from "../transcript/log-name.js";

/** A row's transcript: the one that it names if that exists, or else the one that its id gives. */
export async function findLog(
  storage: Storage,
  row: Pick<SessionEntry, "sessionId" | "sessionFile">,
): Promise<{ name: string; info?: LogInfo }> {
  const { named, derived } = logNamesOf(row);
  const info = named === undefined ? undefined : await storage.statLog(named);
  return named && info ? { name: named, info } : { name: derived, info: await storage.statLog(derived) };
}

/** A row with an unsafe id has no transcript that may be touched. */
export async function transcriptOf(storage: Storage, row: SessionEntry): Promise<LogInfo | undefined> {
  return isSafeSessionId(row.sessionId) ? (await findLog(storage, row)).info : undefined;
}
