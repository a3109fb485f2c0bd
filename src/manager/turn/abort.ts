import { unlessBusy } from "../../conversation/handle.js";
import type { Address } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import type { RowChange } from "../../storage/storage.js";
import { pendingOf } from "../../store/pending.js";
import type { Runtime } from "../core/runtime.js";
import { runTask, taskOn } from "../core/task.js";
import { closeUnfinishedTurn } from "../lifecycle/unfinished-turn.js";

/** Stops a key's running turn, wherever it runs. Tells whether there was one. */
export function abortTurn(runtime: Runtime, address: Address, signal: AbortSignal | undefined): Promise<boolean> {
  const { storage } = runtime;
  return runTask(runtime, address, { mode: "shared", signal }, async ({ handle }) => {
    const { openTurn } = pendingOf(await abortable(storage.getRow(handle.key), signal));
    // A turn of ours at the head of the queue may only be waiting for the one that the row names.
    const { holder, keyLock } = handle.conversation;
    if (holder?.turn && (!openTurn || keyLock.isHeld)) {
      await abortable(holder.turn.abort(), signal);
      return true;
    }
    if (!openTurn) return false;

    const askToStop: RowChange = (row) =>
      row && pendingOf(row).openTurn?.id === openTurn.id ? { ...row, openTurn: { ...openTurn, stop: true } } : row;
    await storage.updateRow(handle.key, askToStop, { signal, durable: true });
    // If its process has died, nobody else would hear of it.
    await unlessBusy(
      handle.fork({ mode: "ifFree", signal }, (own) => closeUnfinishedTurn(taskOn(runtime, own, signal))),
    );
    return true;
  });
}
