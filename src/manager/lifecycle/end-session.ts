import { runKeyOf } from "../../routing/parse-key.js";
import type { Address } from "../../routing/target.js";
import { removeSession } from "../maintenance/remove-session.js";
import type { Runtime } from "../runtime.js";
import { outsideDoor } from "../session/door.js";
import type { Write } from "../state/access.js";
import { resetSession } from "../state/switch-session.js";
import { Waiter } from "../state/waiter.js";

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

  const { conversations } = runtime;
  const { conversation, giveBack } = await conversations.borrow(address, signal);
  const done = conversations.startWork();
  giveBack();
  try {
    const { holder, key } = conversation;
    const caller = Waiter.current();
    // Between `begin` and `end` there is no telling whether a caller is inside the turn, so none is made to wait.
    const mustNotWait = holder?.isDetached || (caller && holder?.waitsFor(caller));
    const atEnd = (mustNotWait && holder?.atEnd) || caller?.enclosingTurn(conversations, key)?.atEnd;
    if (atEnd) {
      atEnd.push(end);
      return "deferred";
    }
    if (!holder && !(await runtime.storage.getRow(key))) return "absent";
    return await outsideDoor(runtime, address).enterAlone(signal, ({ access }) => access.write(end, signal));
  } finally {
    done();
  }
}
