import { transcriptOf } from "../../conversation/find-log.js";
import { takeRow } from "../../conversation/take-row.js";
import type { Lock } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { archiveName, resumePointName } from "../../transcript/log-name.js";
import { handOverNotes } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import { isReferredTo } from "./is-referred-to.js";

/**
 * Removes a key's row, and archives its transcript unless another row refers to it. The caller holds the key's lock.
 * The row goes first and durably, so a crash never leaves a row without its transcript. Gives the row.
 */
export async function removeSession(runtime: Runtime, key: string, lock: Lock): Promise<SessionEntry | undefined> {
  const { storage, now } = runtime;
  await handOverNotes(runtime, key, await storage.getRow(key));
  const row = await takeRow(storage, key, () => true, { lock, durable: true });
  const log = row && (await transcriptOf(storage, row, key));
  if (log) await storage.deleteLog(resumePointName(log.name), { lock });
  if (log && !(await isReferredTo(storage, log.name)))
    await storage.renameLog(log.name, archiveName(log.name, "deleted", now()), { lock });
  return row;
}
