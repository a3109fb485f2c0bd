import { openRequestOf } from "../../context/open-request.js";
import { progressOf } from "../../context/progress.js";
import type { View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { chatOf } from "../../routing/message-id.js";
import { ThreadkeepError } from "../../shared/error.js";
import { MAX_INBOX_BYTES, MAX_WAITING_MESSAGES } from "../../shared/limits.js";
import { sumOf } from "../../shared/numbers.js";
import type { Lock } from "../../storage/storage.js";
import type { InboxItem } from "../../store/pending.js";
import { inboxLogName, pendingOf, withoutInboxItems } from "../../store/pending.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import type { UserMessage } from "../../transcript/message.js";
import type { Arrival, Queued } from "../core/arrival.js";
import { activityOf, isHandled, queuedLine, readArrivals, sourceOf } from "../core/arrival.js";
import type { QueuedCommand } from "../core/commands.js";
import { messageDrafts } from "../core/drafts.js";
import { wasHandled } from "../core/redelivery.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";
import { chooseSession } from "./choose-session.js";

// A message that is received while someone else has the key waits in an inbox: a log for its content, and an item on
// the row, which can be changed without the key's lock. Whoever has the key next moves it into the transcript.

/** Gives false for a duplicate. */
export async function addToInbox(
  { runtime, handle, signal }: Task,
  arrival: Arrival,
  command: QueuedCommand | undefined,
): Promise<boolean> {
  const { storage, now } = runtime;
  const conversation = await handle.current(signal);
  const { id, message, answer } = arrival;
  const line = queuedLine({ ...arrival, message: { ...message, timestamp: message.timestamp ?? now() } }, handle.key);
  const item: InboxItem = {
    id,
    messageId: arrival.isCopy ? undefined : message.idempotencyKey,
    bytes: line.length,
    answer,
    command,
    chat: answer && !command ? separateChatOf(arrival) : undefined,
  };
  const isNew = (row: SessionEntry | undefined): boolean => {
    const { inbox } = pendingOf(row);
    const isQueued = item.messageId !== undefined && inbox.some(({ messageId }) => messageId === item.messageId);
    if (isQueued || isHandled({ row, log: conversation.log }, item.messageId) !== undefined) return false;
    checkRoom(conversation, [...inbox, item]);
    return true;
  };

  if (isNew(await storage.getRow(handle.key))) await storage.writeLog(inboxLogName(item), [line]);
  else return false;
  let isAdded = false;
  try {
    await conversation.updateRow(
      (row) => {
        isAdded = isNew(row);
        return isAdded ? { ...row, inbox: [...pendingOf(row).inbox, item] } : row;
      },
      { durable: true },
    );
  } finally {
    if (!isAdded) await storage.deleteLog(inboxLogName(item));
  }
  return isAdded && !(await withdrawIfStored(conversation, item));
}

/** Two processes can be handed one message at once. Each looks for the other's copy after storing its own, so one finds it. */
export async function withdrawIfStored(conversation: Conversation, item: InboxItem): Promise<boolean> {
  if (item.messageId === undefined) return false;
  await conversation.refresh();
  const isTakenIn = conversation.view.branch.some(({ id }) => id === item.id);
  if (isTakenIn || isHandled(conversation, item.messageId) === undefined) return false;
  let wasQueued = false;
  await conversation.env.storage.deleteLog(inboxLogName(item));
  await conversation.noteOnRow((row) => {
    wasQueued = pendingOf(row).inbox.some(({ id }) => id === item.id);
    return withoutInboxItems(row, [item]);
  });
  return wasQueued;
}

export function checkRoom({ key, view }: Conversation, inbox: ReadonlyArray<Pick<InboxItem, "bytes">>): void {
  const count = inbox.length + progressOf(view).waiting.length;
  if (count <= MAX_WAITING_MESSAGES && sumOf(inbox, ({ bytes }) => bytes) <= MAX_INBOX_BYTES) return;
  throw new ThreadkeepError(
    "LIMIT_EXCEEDED",
    `At most ${MAX_WAITING_MESSAGES} messages, and ${MAX_INBOX_BYTES / 2 ** 20} MB, may wait on ${key}, so this one was not stored. Run a turn, and send it again.`,
  );
}

/** One answer goes to one chat, so in the main session different people's messages get a turn each. */
export function separateChatOf({ address }: Arrival): string | undefined {
  return address.parsed.kind === "main" ? chatOf(address) : undefined;
}

/** The items that a turn for this chat may take. */
export function itemsFor(inbox: readonly InboxItem[], chat: string | undefined): InboxItem[] {
  return inbox.filter((item) => item.chat === undefined || item.chat === chat);
}

/** In the main session, the chat whose message is being answered. */
export function waitingChatOf(view: View): string | undefined {
  return (progressOf(view).waiting.at(-1)?.stored as UserMessage | undefined)?.senderId;
}

/** Commands are left for a turn's start, and what follows a reset belongs to the next session. */
function readyItems(inbox: readonly InboxItem[]): InboxItem[] {
  const reset = inbox.findIndex(({ command }) => command === "reset");
  return inbox.slice(0, reset < 0 ? undefined : reset).filter(({ command }) => !command);
}

/** Moves what is ready of these items into the transcript. Between turns, an expired session is reset first. */
export async function takeFromInbox(
  task: Task,
  inbox: readonly InboxItem[],
  when: "betweenTurns" | "inSession",
): Promise<Entry[]> {
  const { runtime, handle, signal } = task;
  const { storage } = runtime;
  const items = readyItems(inbox);
  if (items.length === 0) return [];
  await handle.current(signal);
  const isNew = ({ id }: { id: string }): boolean => !handle.conversation.view.branch.some((entry) => entry.id === id);
  const [first] = when === "betweenTurns" ? await readArrivals(storage, items.slice(0, 1).filter(isNew)) : [];
  if (first) await chooseSessionFor(task, routed(runtime, first));

  return handle.write(async (conversation, lock) => {
    // A crash may have left an item that was stored, and a retraction may have taken one away.
    const left = new Set(pendingOf(await storage.getRow(handle.key)).inbox.map(({ id }) => id));
    const queued = await readArrivals(
      storage,
      items.filter((item) => left.has(item.id) && isNew(item)),
    );
    const arrivals: Arrival[] = [];
    for (const one of queued)
      if (one.isCopy || (await wasHandled(conversation, one.message.idempotencyKey)) === undefined)
        arrivals.push(routed(runtime, one));
    const entries = await storeReceived(task, arrivals, lock);
    await leaveInbox(conversation, lock, items);
    return entries;
  }, signal);
}

export function routed(runtime: Runtime, queued: Queued): Arrival {
  return { ...queued, address: runtime.addressOf(queued.target) };
}

export function chooseSessionFor(task: Task, { address }: Arrival): Promise<void> {
  return chooseSession(task, address, { source: sourceOf(address) });
}

/** Stores received messages durably. Call it inside a write. The row says first that they wait, so no crash hides them. */
export async function storeReceived(
  { runtime, handle, turn }: Task,
  arrivals: readonly Arrival[],
  lock: Lock,
): Promise<Entry[]> {
  const { conversation } = handle;
  const last = arrivals.findLast(({ answer }) => answer) ?? arrivals.at(-1);
  if (last) {
    await conversation.updateRow(
      (row) => ({
        ...row,
        ...activityOf(last, runtime.now()),
        ...(last.answer && { unanswered: { ...pendingOf(row).unanswered, received: true } }),
      }),
      { durable: last.answer },
    );
    await conversation.reload();
  }
  // A correction joins the request that is being worked on, and does not take its place.
  const interjected = turn !== undefined && openRequestOf(conversation.view) !== undefined;
  const drafts = arrivals.flatMap(({ id, message, answer }) =>
    messageDrafts(runtime, conversation, [message]).map((draft) => ({
      ...draft,
      id,
      threadkeep: { received: true, ...(!answer && { noReply: true }), ...(interjected && { interjected }) },
    })),
  );
  const entries = await conversation.append(drafts, lock);
  if (conversation.log) await runtime.storage.syncLog(conversation.log.name);
  return entries;
}

/** Call it inside a write. The logs go first, since nothing would find one that had lost its item. */
export async function leaveInbox(conversation: Conversation, lock: Lock, items: readonly InboxItem[]): Promise<void> {
  for (const item of items) await conversation.env.storage.deleteLog(inboxLogName(item), { lock });
  await conversation.noteOnRow((row) => withoutInboxItems(row, items));
  await conversation.reload();
}
