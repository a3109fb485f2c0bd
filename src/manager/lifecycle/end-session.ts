import type { Write } from "../../conversation/lease.js";
import { Waiter } from "../../conversation/waiter.js";
import type { Address } from "../../routing/target.js";
import { runKeyOf } from "../../store/parse-key.js";
import type { Runtime } from "../core/runtime.js";
import { runTask } from "../core/task.js";
import { removeSession } from "../maintenance/remove-session.js";
import { resetSession } from "./reset.js";

/** `deferred`: it happens when the running turn ends. `absent`: there was no such session. */
export type EndOutcome = "done" | "deferred" | "absent";

/** Resets or deletes a session once no turn is using it. */
export async function endSession(
  runtime: Runtime,
  address: Address,
  how: "reset" | "delete",
  signal: AbortSignal | undefined,
): Promise<EndOutcome> {
  const end: Write<EndOutcome> = async (conversation, lock) => {
    const { key } = conversation;
    const row = await runtime.storage.getRow(key);
    if (!row) return "absent";
    if (how === "reset") await resetSession(runtime, conversation, lock, "manual");
    else {
      // Its latest run has the same transcript, which would otherwise stay in use.
      if (address.parsed.kind === "cron")
        await runtime.storage.updateRow(runKeyOf(key, row.sessionId), () => undefined, { lock });
      conversation.compaction.discard();
      await removeSession(runtime, key, lock);
      await conversation.reload();
    }
    return "done";
  };

  return runTask(runtime, address, { mode: "shared", signal }, async ({ handle }) => {
    const { holder, key } = handle.conversation;
    const caller = Waiter.current();
    // Between `begin` and `end` there is no telling whether a caller is inside the turn, so none is made to wait.
    const mustNotWait = holder?.isDetached || (caller && holder?.waitsFor(caller));
    const atEnd = (mustNotWait && holder?.atEnd) || caller?.enclosingTurn(runtime.conversations, key)?.atEnd;
    if (atEnd) {
      atEnd.push(() => handle.fork({ mode: "shared", signal: undefined }, (own) => own.write(end, undefined)));
      return "deferred";
    }
    if (!holder && !(await runtime.storage.getRow(key))) return "absent";
    return handle.fork({ mode: "exclusive", signal }, (own) => own.write(end, signal));
  });
}
