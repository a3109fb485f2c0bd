import { progressOf } from "../../context/progress.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Handle } from "../../conversation/handle.js";
import { unlessBusy } from "../../conversation/handle.js";
import { pendingOf } from "../../store/pending.js";
import { reminderDraft } from "../../transcript/own-entries.js";
import type { Arrival } from "../core/arrival.js";
import { placeArrival } from "../core/arrival.js";
import { commandIn, type QueuedCommand } from "../core/commands.js";
import { wasHandled } from "../core/redelivery.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";
import { runTask, taskOn } from "../core/task.js";
import type { ReceiveResult } from "../core/turn-types.js";
import {
  addToInbox,
  checkRoom,
  chooseSessionFor,
  itemsFor,
  separateChatOf,
  storeReceived,
  takeFromInbox,
  withdrawIfStored,
} from "../lifecycle/inbox.js";
import { closeUnfinishedTurn } from "../lifecycle/unfinished-turn.js";
import { isAllowed } from "./run-command.js";

/** Stores a message without waiting for anyone: in the transcript if the key is free, or else in its inbox. */
export function receive(runtime: Runtime, given: Arrival, signal: AbortSignal | undefined): Promise<ReceiveResult> {
  const { address, answer, id } = given;

  const store = async (task: Task): Promise<boolean> => {
    const { handle } = task;
    const arrival = address.sharesAccounts ? await placeArrival(await handle.current(signal), given) : given;
    const command = await queuedCommandOf(task, arrival);
    const direct = (own: Handle): Promise<boolean | undefined> => storeNow(taskOn(runtime, own, signal), arrival);
    const needsOwnTurn = command !== undefined || (answer && separateChatOf(arrival) !== undefined);
    const stored = needsOwnTurn ? undefined : await unlessBusy(handle.fork({ mode: "ifFree", signal }, direct));
    const isNew = stored ?? (await addToInbox(task, arrival, command));
    if (!isNew) await flushAll(handle.conversation);
    return isNew;
  };
  return runTask(runtime, address, { mode: "shared", signal }, async (task) => {
    const { key, conversation } = task.handle;
    return (await conversation.arrivals.run(() => store(task)))
      ? { kind: "stored", key, id }
      : { kind: "duplicate", key };
  });
}

/** What follows a reset waits for the next session, so `allow` is asked at once whether there will be one. */
async function queuedCommandOf(task: Task, arrival: Arrival): Promise<QueuedCommand | undefined> {
  const command = commandIn(arrival, task.runtime.commands);
  return command?.name === "reset" && !(await isAllowed(task, arrival, command)) ? "refused" : command?.name;
}

/** Gives false for a duplicate, and `undefined` if the message has to wait behind others in the inbox. */
async function storeNow(task: Task, arrival: Arrival): Promise<boolean | undefined> {
  const { handle, signal } = task;
  const { conversation } = handle;
  await closeUnfinishedTurn(task);
  await takeFromInbox(task, itemsFor(pendingOf(conversation.row).inbox, undefined), "betweenTurns");
  if (conversation.row?.inbox !== undefined) return undefined;
  const handled = await wasHandled(conversation, arrival.message.idempotencyKey);
  if (handled === false && arrival.answer && !progressOf(conversation.view).user) await askAgain(task);
  if (handled !== undefined) return false;
  if (arrival.answer) checkRoom(conversation, [{ bytes: 0 }]);
  await chooseSessionFor(task, arrival);
  await handle.write((_, lock) => storeReceived(task, [arrival], lock), signal);
  const messageId = arrival.message.idempotencyKey;
  const { inbox } = pendingOf(messageId === undefined ? undefined : await task.runtime.storage.getRow(handle.key));
  for (const twin of inbox) if (twin.messageId === messageId) await withdrawIfStored(conversation, twin);
  return true;
}

/** A message whose turn a signal cut off waits again once it is redelivered. */
async function askAgain({ handle, signal }: Task): Promise<void> {
  await handle.conversation.noteOnRow(() => ({ unanswered: { received: true } }), { durable: true });
  await handle.append(() => [reminderDraft()], signal);
}

/** A duplicate vouches for the first copy, whose flush may have failed or may still be under way. */
async function flushAll({ env: { storage }, key, log }: Conversation): Promise<void> {
  await storage.updateRow(key, (row) => row, { durable: true });
  if (log) await storage.syncLog(log.name);
}
