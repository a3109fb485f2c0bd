import { memoryFolderFor } from "../../compaction/memory-plan.js";
import { transcriptOf } from "../../conversation/find-log.js";
import { takeRow } from "../../conversation/take-row.js";
import { accountMissingFrom } from "../../routing/account.js";
import { moveNotes } from "../../storage/files/workspace.js";
import type { Lock } from "../../storage/storage.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { archiveName } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { isReferredTo } from "./is-referred-to.js";

/**
 * Removes a key's row, and archives its transcript unless another row refers to it. The caller holds the key's lock.
 * The row goes first and durably, so a crash never leaves a row without its transcript. Gives the row.
 */
export async function removeSession(runtime: Runtime, key: string, lock: Lock): Promise<SessionEntry | undefined> {
  const { storage, now } = runtime;
  await handOverNotes(runtime, key);
  const row = await takeRow(storage, key, () => true, { lock, durable: true });
  const log = row && (await transcriptOf(storage, row, key));
  if (log && !(await isReferredTo(storage, log.name)))
    await storage.renameLog(log.name, archiveName(log.name, "deleted", now()), { lock });
  return row;
}

const ID_FIELDS: Partial<Record<string, string>> = { group: "group", channel: "channelId", room: "room" };

/** A key that lacks its account is the default account's once the row has gone, so the notes go to their owner's key. */
async function handOverNotes({ storage, workspace, addressOf }: Runtime, key: string): Promise<void> {
  if (!workspace) return;
  const account = accountMissingFrom(key, await storage.getRow(key));
  const { kind, channel, id, thread, topic } = parseSessionKey(key);
  if (account === undefined || channel === undefined || id === undefined) return;
  const own = addressOf({ channel, account, [ID_FIELDS[kind] ?? "peer"]: id, thread, topic });
  if (!own.sharesAccounts) await moveNotes(workspace, memoryFolderFor(key), memoryFolderFor(own.key));
}
