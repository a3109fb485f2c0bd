import { transcriptOf } from "../../conversation/find-log.js";
import { takeRow } from "../../conversation/take-row.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { dropIndex } from "../../storage/drop-index.js";
import { isReferredTo } from "../../storage/is-referred-to.js";
import type { Lock, Storage } from "../../storage/storage.js";
import { logsFound, originOfLog } from "../../storage/traces.js";
import { describeLog } from "../../store/log-class.js";
import type { LogOrigin } from "../../store/log-origin.js";
import { DELETION_RECORD } from "../../store/log-origin.js";
import { ownerOf, parentOf } from "../../store/owner.js";
import { inboxLogName, pendingOf } from "../../store/pending.js";
import { sessionIdsIn, transcriptNamesIn } from "../../store/row-references.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import { archiveName, LIVE_LOG, resumePointName } from "../../transcript/log-name.js";
import { closeNotes, handOverNotes } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";

/**
 * Removes a key's row, and archives its transcript and predecessors unless another row refers to them. The caller holds
 * the key's lock. The row goes first and durably, so a crash never leaves a row without its transcript. Gives the row.
 */
export async function removeSession(runtime: Runtime, key: string, lock: Lock): Promise<SessionEntry | undefined> {
  const { storage } = runtime;
  const found = await storage.getRow(key);
  if (!found) return undefined;
  await handOverNotes(runtime, key, found);
  await closeNotes(runtime, key, found);
  const logs = await withPredecessors(storage, key, found);
  await leaveRecord(runtime, key, found, logs, lock);
  runtime.endings.note("deleted", key);
  const row = await takeRow(storage, key, () => true, { lock, durable: true });
  await archive(runtime, [...logs.keys()], lock);
  await dropIndex(storage, key, runtime.config.session.writeLock);
  return row;
}

/** For a key without a row: what a deletion that was cut short has not archived. */
export async function leftoversOf({ storage, now }: Runtime, key: string): Promise<string[]> {
  const names: string[] = [];
  for await (const name of logsFound(storage, { tag: TAG.key(key) }))
    names.push(...(name.includes(DELETION_RECORD) ? (await originOfLog(storage, name)).logs : [name]));
  const isTranscript = (name: string): boolean =>
    LIVE_LOG.test(name) && describeLog({ name, bytes: 0, modifiedAt: now() }, now()).kind === "transcript";
  const left: string[] = [];
  for (const name of new Set(names.filter(isTranscript)))
    if ((await storage.statLog(name)) && !(await isReferredTo(storage, name))) left.push(name);
  return left;
}

export async function archive({ storage, now }: Runtime, names: readonly string[], lock: Lock): Promise<void> {
  for (const name of names) await storage.deleteLog(resumePointName(name), { lock });
  for (const name of names.toReversed())
    if (!(await isReferredTo(storage, name)))
      await storage.renameLog(name, archiveName(name, "deleted", now()), { lock });
}

/** The transcripts that a row names, and the key's own that they were copied from. */
async function withPredecessors(storage: Storage, key: string, row: SessionEntry): Promise<Map<string, LogOrigin>> {
  const logs = new Map<string, LogOrigin>();
  const current = await transcriptOf(storage, row, key);
  for (const name of transcriptNamesIn(key, row)) {
    if (!(await storage.statLog(name))) continue;
    const origin = await originOfLog(storage, name);
    if (name === current?.name || (origin.key ?? key).toLowerCase() === key.toLowerCase()) logs.set(name, origin);
  }
  for (const { copyOf, previousSessionId } of logs.values()) {
    if (!copyOf || logs.has(copyOf) || !LIVE_LOG.test(copyOf) || !(await storage.statLog(copyOf))) continue;
    const origin = await originOfLog(storage, copyOf);
    const isOwn = origin.key ? origin.key === key : previousSessionId && origin.sessionId === previousSessionId;
    if (isOwn) logs.set(copyOf, origin);
  }
  return logs;
}

/** Where only the row shows whose its logs are, an archive of one line says so from now on. It expires with them. */
async function leaveRecord(
  { storage, now, conversations }: Runtime,
  key: string,
  row: SessionEntry,
  logs: ReadonlyMap<string, LogOrigin>,
  lock: Lock,
): Promise<void> {
  const owner = ownerOf(key, row, conversations.env.isLinked);
  const isShown = [...logs.values()].every((origin) => origin.key && (origin.key !== key || origin.owner === owner));
  if (isShown && row.usageFamilySessionIds === undefined) return;
  const names = [
    ...logs.keys(),
    ...sessionIdsIn(row).map((id) => `${id}.jsonl`),
    ...pendingOf(row).inbox.map(inboxLogName),
  ];
  const record = { threadkeep: { key, owner, parent: parentOf(row), logs: [...new Set(names)] } };
  await storage.writeLog(archiveName(randomUUID() + DELETION_RECORD, "deleted", now()), [JSON.stringify(record)], {
    lock,
  });
}
