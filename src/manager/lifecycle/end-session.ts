import type { Use } from "../../conversation/handle.js";
import { Waiter } from "../../conversation/waiter.js";
import type { Address } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import { hasCode } from "../../shared/error.js";
import { dropIndex } from "../../storage/drop-index.js";
import { parseSessionKey, runKeyOf } from "../../store/parse-key.js";
import type { InboxItem } from "../../store/pending.js";
import { inboxLogName, pendingOf } from "../../store/pending.js";
import { archiveName } from "../../transcript/log-name.js";
import { markEnding } from "../core/ending-marks.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";
import { runTask, taskOn } from "../core/task.js";
import { archive, leftoversOf, removeSession } from "../maintenance/remove-session.js";
import { takeFromInbox } from "./inbox.js";
import { keptByManualReset } from "./parent.js";
import { resetSession } from "./reset.js";
import { closeUnfinishedTurn } from "./unfinished-turn.js";

/** `deferred`: it happens when the running turn ends. `absent`: there was no such session. */
export type EndOutcome = "done" | "deferred" | "absent";

/** Resets or deletes a session once no turn is using it. */
export async function endSession(
  runtime: Runtime,
  address: Address,
  how: "reset" | "delete",
  signal: AbortSignal | undefined,
): Promise<EndOutcome> {
  return runTask(runtime, address, { mode: "shared", signal }, async ({ handle }) => {
    const { key } = handle;
    const row = await abortable(runtime.storage.getRow(key), signal);
    const end = (use: Use): Promise<EndOutcome> =>
      handle.fork(use, (own) => endNow(taskOn(runtime, own, use.signal), address, how, pendingOf(row).inbox));
    const { holder } = handle.conversation;
    const caller = Waiter.current();
    // Between `begin` and `end` there is no telling whether a caller is inside the turn, so none is made to wait.
    const mustNotWait = holder?.isDetached || (caller && holder?.waitsFor(caller));
    const atEnd = (mustNotWait && holder?.atEnd) || caller?.enclosingTurn(runtime.conversations, key)?.atEnd;
    if (atEnd) {
      atEnd.push(() => end({ mode: "shared", signal: undefined }));
      return "deferred";
    }
    const hasWork = holder || row || (how === "delete" && (await leftoversOf(runtime, key)).length > 0);
    return hasWork ? end({ mode: "exclusive", signal }) : "absent";
  });
}

/** `inbox` is what had been received when the end was asked for. It belongs to the session that ends. */
async function endNow(
  task: Task,
  address: Address,
  how: "reset" | "delete",
  inbox: readonly InboxItem[],
): Promise<EndOutcome> {
  const { runtime, handle, signal } = task;
  const { storage, now } = runtime;
  const { key } = handle;
  // A transcript that cannot be added to is a common reason for a reset.
  await closeUnfinishedTurn(task)
    // A reset command among them would hold back what follows it, and so carry that past this end.
    .then(() =>
      takeFromInbox(
        task,
        inbox.filter(({ command }) => !command),
        "inSession",
      ),
    )
    .catch((error) => {
      if (!hasCode(error, "TRANSCRIPT_VERSION") && !hasCode(error, "UNSAFE_ID")) throw error;
    });

  const kept = how === "reset" && (await keptByManualReset(task, address));
  return handle.write(async (conversation, lock) => {
    const row = await storage.getRow(key);
    if (!row) {
      const left = kept ? [] : await leftoversOf(runtime, key);
      await archive(runtime, left, lock);
      if (!kept) await dropIndex(storage, key, runtime.config.session.writeLock);
      return left.length > 0 ? "done" : "absent";
    }
    if (kept) {
      await resetSession(runtime, conversation, lock, "manual", kept);
      return "done";
    }
    // Its latest run has the same transcript, which would otherwise stay in use.
    if (parseSessionKey(key).kind === "cron")
      await storage.updateRow(runKeyOf(key, row.sessionId), () => undefined, { lock });
    conversation.compaction.discard();
    await markEnding(runtime, key, "deleted", lock);
    const removed = await removeSession(runtime, key, lock);
    const items = pendingOf(removed).inbox;
    const later = items.filter((item) => !inbox.some(({ id }) => id === item.id));
    // What was received after the deletion was asked for starts the next session.
    if (later.length > 0)
      await conversation.updateRow((fresh) => ({ ...fresh, inbox: [...later, ...pendingOf(fresh).inbox] }), {
        lock,
        durable: true,
      });
    for (const name of items.filter((item) => !later.includes(item)).map(inboxLogName))
      await storage.renameLog(name, archiveName(name, "deleted", now()), { lock });
    await conversation.reload();
    return "done";
  }, signal);
}
