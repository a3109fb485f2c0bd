import { indexLockOf, indexLogName, indexPrefixOf } from "../transcript/log-name.js";
import { holding } from "./holding.js";
import type { LockOptions, LogInfo, Storage } from "./storage.js";

/**
 * Removes a key's recall index, and gives its logs. Call it after the transcripts have gone: an index is stored under
 * the same lock and only while they are there, so no late write brings it back.
 */
export async function dropIndex(
  storage: Storage,
  key: string,
  { acquireTimeoutMs, staleMs }: LockOptions,
): Promise<LogInfo[]> {
  return holding(await storage.lock(indexLockOf(key), { acquireTimeoutMs, staleMs }), async (lock) => {
    const logs = await indexLogsOf(storage, key);
    for (const { name } of logs) await storage.deleteLog(name, { lock });
    return logs;
  });
}

/** The manifest comes last, since it is what shows that there are others. */
export async function indexLogsOf(storage: Storage, key: string): Promise<LogInfo[]> {
  const manifest = await storage.statLog(indexLogName(key));
  if (!manifest) return [];
  const logs = await storage.findLogs({ prefix: indexPrefixOf(key) });
  return [...logs.filter(({ name }) => name !== manifest.name), manifest];
}
