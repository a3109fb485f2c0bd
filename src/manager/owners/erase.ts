import { refuseInsideCallback } from "../../conversation/callback-guard.js";
import { Handle } from "../../conversation/handle.js";
import { takeRow } from "../../conversation/take-row.js";
import { abortable } from "../../shared/abort.js";
import { dropIndex } from "../../storage/drop-index.js";
import { holding } from "../../storage/holding.js";
import type { Lock, Storage } from "../../storage/storage.js";
import { originOfLog } from "../../storage/traces.js";
import { inboxLogName, pendingOf } from "../../store/pending.js";
import { erasedImportName, indexLogName } from "../../transcript/log-name.js";
import { notesLockOf } from "../compact/memory-notes.js";
import { markEnding } from "../core/ending-marks.js";
import type { Runtime } from "../core/runtime.js";
import type { Abortable } from "../core/session.js";
import { underLock } from "../core/under-lock.js";
import { Family } from "./family.js";
import { eraseNotes } from "./notes.js";
import { logsOf, type Member } from "./own-logs.js";
import { RecalledCopies } from "./recalled-copies.js";
import type { CheckedSubject } from "./subject.js";

/** The options of `sessions.erase`. */
export interface EraseOptions extends Abortable {
  /** Reports what would go, and changes nothing. */
  dryRun?: boolean;
}

/** What `sessions.erase` removed or, in a dry run, would remove. */
export interface EraseReport {
  /** The conversations that had a row or a log. */
  keys: string[];
  /** How many transcripts, archives and other logs went. */
  logs: number;
}

const STOP_EVERY_MS = 100;

/** Whatever leads to something is removed after it, so an erasure that is cut short can be made again. */
export async function erase(
  runtime: Runtime,
  subject: CheckedSubject,
  { dryRun, signal }: EraseOptions,
): Promise<EraseReport> {
  const { storage, conversations } = runtime;
  const withKey = <T>(key: string, work: (lock: Lock) => Promise<T>): Promise<T> =>
    Handle.use(conversations, key, { mode: "shared", signal }, (handle) =>
      withTurnsStopped(runtime, handle, signal, work),
    );
  // A turn is stopped before its children are looked for, or it could start more of them.
  const stop = (key: string): Promise<void> => withKey(key, async () => {});
  const family = new Family(runtime, signal, dryRun ? undefined : stop);
  const keys: string[] = [];
  const logs = new Set<string>();

  async function remove(member: Member, lock?: Lock): Promise<void> {
    const { key, isWhole } = member;
    const row = isWhole ? await storage.getRow(key) : undefined;
    const names = await logsOf(storage, member, row, family.keys);
    if (row || names.length > 0) keys.push(key);
    for (const name of names.reverse()) {
      signal?.throwIfAborted();
      // The manifest leads to segments that are being written meanwhile.
      if (!dryRun && name !== indexLogName(key)) await eraseLog(storage, name, lock);
      logs.add(name);
    }
    if (!dryRun) await dropIndex(storage, key, runtime.config.session.writeLock);
    if (dryRun || !isWhole) return;
    await eraseNotes(runtime, member, row);
    runtime.endings.note("erased", key);
    if (row) await markEnding(runtime, key, "erased", lock);
    const last = await takeRow(storage, key, () => true, { lock, durable: true });
    // A message can be received without the lock.
    for (const item of pendingOf(last).inbox) await storage.deleteLog(inboxLogName(item), { lock });
  }

  const copies = new RecalledCopies(runtime, signal);
  let quotedTo: string | undefined;
  for await (const member of family.of(subject)) {
    const { key, owner, isWhole } = member;
    // Before the row goes, which may be all that shows the owner. An owner's erasure leaves no other chats.
    if (!dryRun && isWhole && owner !== undefined && "address" in subject) {
      quotedTo = owner;
      await copies.remove(owner, family.keys);
    }
    if (dryRun || !isWhole) await remove(member);
    else await withKey(key, (lock) => underLock(runtime, notesLockOf(key), signal, () => remove(member, lock)));
  }
  // Another chat may have recalled from them meanwhile.
  if (quotedTo !== undefined) await copies.remove(quotedTo, family.keys);
  if (!dryRun) await storage.purge?.();
  return { keys, logs: logs.size };
}

async function eraseLog(storage: Storage, name: string, lock: Lock | undefined): Promise<void> {
  const { isImported, sessionId } = await originOfLog(storage, name);
  if (isImported && sessionId) await storage.writeLog(erasedImportName(sessionId), ["{}"], { lock });
  await storage.deleteLog(name, { lock });
}

/** Takes a key as a turn would, but stops the turns before it and does not load the transcript. */
async function withTurnsStopped<T>(
  runtime: Runtime,
  { key, conversation }: Handle,
  signal: AbortSignal | undefined,
  work: (lock: Lock) => Promise<T>,
): Promise<T> {
  const { storage, config } = runtime;
  const { acquireTimeoutMs, staleMs } = config.session.writeLock;
  refuseInsideCallback(conversation, "turn");
  const stopTurn = async (): Promise<void> => {
    conversation.compaction.discard();
    const { openTurn } = pendingOf(await storage.getRow(key));
    if (openTurn && !openTurn.stop)
      await storage.updateRow(key, (row) =>
        row && pendingOf(row).openTurn?.id === openTurn.id
          ? { ...row, openTurn: { ...openTurn, stop: true, erasing: true } }
          : row,
      );
  };
  /** Waits, and meanwhile stops each turn that comes to the front. */
  const stopping = async <Held>(waiting: Promise<Held>): Promise<Held> => {
    const look = (): void => {
      void conversation.holder?.turn?.abort();
      // A storage that fails will fail the erasure's own writes.
      stopTurn().catch(() => {});
    };
    const timer = setInterval(look, STOP_EVERY_MS);
    return waiting.finally(() => clearInterval(timer));
  };

  runtime.endings.note("erased", key);
  await abortable(stopTurn(), signal);
  void conversation.holder?.turn?.abort();
  await stopping(Promise.resolve(conversation.queueUp(signal)));
  try {
    return await holding(await stopping(storage.lock(key, { acquireTimeoutMs, staleMs, signal })), work);
  } finally {
    conversation.forget();
    conversation.turns.leave();
  }
}
