import type { Lock, LogInfo, RowWriteOptions, Storage } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { archiveName, isSafeSessionId } from "../../transcript/log-name.js";
import type { Runtime } from "../runtime.js";
import { findLog } from "../state/find-log.js";
import { isReferredTo } from "./is-referred-to.js";

/**
 * Removes a key's row, and archives its transcript unless another row refers to it. The caller holds the key's lock.
 * The row goes first and durably, so a crash never leaves a row without its transcript. Tells whether there was a row.
 */
export async function removeSession({ storage, now }: Runtime, key: string, lock: Lock): Promise<boolean> {
  const row = await takeRow(storage, key, () => true, { lock, durable: true });
  if (!row) return false;
  const log = await transcriptOf(storage, row);
  if (!log) return true;
  if (!(await isReferredTo(storage, log.name)))
    await storage.renameLog(log.name, archiveName(log.name, "deleted", now()), { lock });
  return true;
}

/** Removes a row if it passes the test at that very moment, and gives it. */
export async function takeRow(
  storage: Storage,
  key: string,
  test: (row: SessionEntry) => boolean,
  options: RowWriteOptions,
): Promise<SessionEntry | undefined> {
  let taken: SessionEntry | undefined;
  await storage.updateRow(
    key,
    (row) => {
      taken = row && test(row) ? row : undefined;
      return taken ? undefined : row;
    },
    options,
  );
  return taken;
}

/** A row with an unsafe id has no transcript that may be touched. */
export async function transcriptOf(storage: Storage, row: SessionEntry): Promise<LogInfo | undefined> {
  return isSafeSessionId(row.sessionId) ? (await findLog(storage, row)).info : undefined;
}
