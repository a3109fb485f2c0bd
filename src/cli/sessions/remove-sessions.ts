import { transcriptOf } from "../../conversation/find-log.js";
import { takeRow } from "../../conversation/take-row.js";
import { oneAtATime } from "../../shared/concurrency.js";
import { dropIndex } from "../../storage/drop-index.js";
import { holding } from "../../storage/holding.js";
import { isReferredTo } from "../../storage/is-referred-to.js";
import type { LockOptions, Storage } from "../../storage/storage.js";
import { archiveName, resumePointName } from "../../transcript/log-name.js";
import { writerOf } from "../shared/transcripts.js";

/**
 * Removes rows durably, each under its lock, and then archives the transcripts that no other row refers to.
 * Gives the keys that failed, and why.
 */
export async function removeSessions(
  storage: Storage,
  keys: readonly string[],
  limits: LockOptions,
): Promise<Map<string, unknown>> {
  const failures = new Map<string, unknown>();
  const keyByLog = new Map<string, string>();
  const perLock = oneAtATime();
  const remove = async (key: string): Promise<void> => {
    const guard = await guardOf(storage, key);
    const row = await perLock(guard, async () =>
      holding(await storage.lock(guard, limits), (lock) => takeRow(storage, key, () => true, { lock, durable: true })),
    );
    const log = row && (await transcriptOf(storage, row, key));
    if (log) keyByLog.set(log.name, key);
  };
  await Promise.all(keys.map((key) => remove(key).catch((error) => failures.set(key, error))));

  for (const name of keyByLog.keys()) if (await isReferredTo(storage, name)) keyByLog.delete(name);
  await Promise.all(
    [...keyByLog].map(([name, key]) =>
      storage
        .deleteLog(resumePointName(name))
        .then(() => storage.renameLog(name, archiveName(name, "deleted", Date.now())))
        .then(() => dropIndex(storage, key, limits))
        .catch((error) => failures.set(key, error)),
    ),
  );
  return failures;
}

/** The key whose lock guards a row. A cron job's latest run is the job's own session. */
async function guardOf(storage: Storage, key: string): Promise<string> {
  const writer = writerOf(key);
  if (writer === key) return key;
  return (await storage.getRow(writer))?.sessionId === (await storage.getRow(key))?.sessionId ? writer : key;
}
