import { pendingOf } from "../../store/pending.js";
import type { Arrival } from "../core/arrival.js";
import { isHandled, readArrivals } from "../core/arrival.js";
import { commandIn } from "../core/commands.js";
import type { Task } from "../core/task.js";
import type { TurnOptions } from "../core/turn-types.js";
import {
  itemsFor,
  leaveInbox,
  routed,
  separateChatOf,
  storeReceived,
  takeFromInbox,
  waitingChatOf,
} from "../lifecycle/inbox.js";
import { owesOtherChat } from "../lifecycle/open-questions.js";
import { obeyCommand } from "./run-command.js";

/** Takes in what was received, and carries out the commands among it in their order. Gives the replies to those. */
export async function emptyInbox(task: Task, input: Arrival | undefined, options: TurnOptions): Promise<string[]> {
  const { runtime, handle, signal } = task;
  const { inbox: all } = pendingOf((await handle.current(signal)).row);
  const next = (): string | undefined => {
    const { log } = handle.conversation;
    return (log && waitingChatOf(log.view)) ?? all.find(({ chat }) => chat)?.chat;
  };
  const inbox = itemsFor(all, input ? separateChatOf(input) : next());
  // A reset would take away the message that is to be replaced.
  const commands = options.replace === undefined ? inbox.filter(({ command }) => command) : [];
  const replies: string[] = [];
  let start = 0;
  for (const item of commands) {
    const at = inbox.indexOf(item);
    await takeFromInbox(task, inbox.slice(start, at), "betweenTurns");
    start = at + 1;
    const [queued] = await readArrivals(runtime.storage, [item]);
    const isDone =
      isHandled(handle.conversation, item.messageId) !== undefined ||
      handle.conversation.view.branch.some(({ id }) => id === item.id);
    if (queued && !isDone) {
      const arrival = routed(runtime, queued);
      // Someone else's question is answered first, unless that has been tried.
      const hasFailed = pendingOf(handle.conversation.row).unanswered?.failed;
      if (!input && !hasFailed && owesOtherChat(handle.conversation, arrival)) return replies;
      const command = commandIn(arrival, runtime.commands);
      const obeyed = command
        ? await obeyCommand(task, arrival, command, options, item.command === "refused")
        : arrival.message;
      if (typeof obeyed === "string") replies.push(obeyed);
      else await handle.write((_, lock) => storeReceived(task, [{ ...arrival, message: obeyed }], lock), signal);
    }
    await handle.write((conversation, lock) => leaveInbox(conversation, lock, [item]), signal);
  }
  await takeFromInbox(task, inbox.slice(start), options.replace === undefined ? "betweenTurns" : "inSession");
  return replies;
}
