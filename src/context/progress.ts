import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import type { Draft, Entry } from "../transcript/entry.js";
import type { ToolCallBlock } from "../transcript/message.js";
import { isFinalAnswer, isSystemEvent, textOf, toolCallsOf, wasInterrupted } from "../transcript/message.js";
import { isReminder, reminderDraft, stopCauseOf } from "../transcript/own-entries.js";
import type { Carried } from "./carried.js";
import { isUserInput, movesOn, wantsAnswer } from "./open-request.js";
import type { Item, View } from "./view.js";

/** How far a conversation has got with answering what it was sent. */
export interface Progress {
  /** The ids of the inbound messages that are stored, oldest first, and whether each has been dealt with. */
  ids: Map<string, boolean>;
  /** A user waits for an answer. */
  user: boolean;
  /** A system event, such as a heartbeat, does. The next answer is to that event alone. */
  event: boolean;
  /** The users' unanswered messages that are in view. */
  waiting: Item[];
  /** The model has said nothing at all to one of those, or to the event. */
  isUnseen: boolean;
  /** A stop or a system event has come since a user last wrote. */
  isBuried: boolean;
}

export const progressOf: (view: View) => Progress = memoByIdentity(({ carried, all }: View) =>
  progressAfter(carried, all),
);

/** A reminder that the request is open again, since its answer was withdrawn before anyone got it. */
export function withdrawalDraft(id: string): Draft {
  return { ...reminderDraft(), details: { withdrawn: id } } as Draft;
}

/** The id of the answer that this entry says was withdrawn. */
export function withdrawnBy(entry: Entry): string | undefined {
  const details = entry.type === "custom_message" && isReminder(entry) ? entry.details : undefined;
  return isObject(details) && typeof details.withdrawn === "string" ? details.withdrawn : undefined;
}

export function progressAfter(carried: Carried, items: readonly Item[]): Progress {
  const ids = new Map(carried.messageIds);
  const side = (isOpen = false): Side => ({ isOpen, isUnseen: false, ids: [], items: [] });
  const user = side(carried.unanswered?.user);
  let event = carried.unanswered?.event ? side(true) : undefined;
  let isBuried = event !== undefined;
  for (const [id, isHandled] of ids) if (!isHandled) user.ids.push(id);

  const close = (isHandled: boolean): void => {
    const closed = event ?? user;
    if (isHandled) for (const id of closed.ids.splice(0)) ids.set(id, true);
    closed.isOpen = closed.isUnseen = false;
    closed.items.length = 0;
    event = undefined;
  };

  const withdrawn = new Set(items.filter(({ entry }) => withdrawnBy(entry)).map(({ entry }) => withdrawnBy(entry)));
  for (const item of items) {
    const { entry, stored } = item;
    const isOfTurn = !entry.threadkeep?.interjected;
    // A withdrawn answer leaves its request as it was, whether a user or an event made it.
    if (withdrawn.size > 0 && (withdrawn.has(entry.id) || (withdrawnBy(entry) && (user.isOpen || event)))) continue;
    if (item.isLeftOut) {
      // A silent turn leaves the users as they were. Like any event, it takes the place of an earlier one.
      if (!isUserInput(item)) continue;
      if (stored.role === "user" && typeof stored.idempotencyKey === "string") ids.set(stored.idempotencyKey, true);
      event = undefined;
    } else if (stored.role === "assistant") {
      if (isOfTurn && isFinalAnswer(stored)) close(true);
      else if (isOfTurn && (!wasInterrupted(stored) || item.isRetracted || textOf(stored) !== ""))
        (event ?? user).isUnseen = false;
    } else if (stored.role === "user" && isUserInput(item)) {
      const id = typeof stored.idempotencyKey === "string" ? stored.idempotencyKey : undefined;
      if (id !== undefined) ids.set(id, !wantsAnswer(item));
      if (!wantsAnswer(item)) continue;
      if (isOfTurn) {
        isBuried = isSystemEvent(stored);
        event = isBuried ? side() : undefined;
      }
      const asker = (isOfTurn && event) || user;
      asker.isOpen = asker.isUnseen = true;
      asker.items.push(item);
      if (id !== undefined) asker.ids.push(id);
    } else if (stopCauseOf(entry)) {
      close(stopCauseOf(entry) === "abort");
      isBuried = true;
    } else if (isReminder(entry)) {
      user.isOpen = user.isUnseen = true;
      event = undefined;
      isBuried = false;
    }
  }
  const isUnseen = user.isUnseen || event?.isUnseen === true;
  return { ids, user: user.isOpen, event: event !== undefined, waiting: user.items, isUnseen, isBuried };
}

/** What the users, or one system event, have asked. */
interface Side {
  isOpen: boolean;
  isUnseen: boolean;
  ids: string[];
  items: Item[];
}

export function handledIdsIn({ ids }: Progress): string[] {
  return [...ids].flatMap(([id, isHandled]) => (isHandled ? id : []));
}

/** The calls of the last answer that have no result, unless a message or a stop has overtaken them. No system turn overtakes an approval. */
export function pendingCallsOf({ items, pairs }: View): Array<{ item: Item; call: ToolCallBlock }> {
  const last = items.findLastIndex(movesOn);
  const at = items[last]?.unanswered || !isTurnOver(items, last) ? last : approvalBehindEvents(items);
  const item = items[at];
  if (!item?.unanswered) return [];
  // A result goes to the newest call with its id, so one whose id has been used again can get none.
  const reused = new Set(pairs.flatMap(({ call, callAt }) => (callAt > at && at !== last ? call.id : [])));
  return pairs.flatMap(({ call, callAt, resultAt }) =>
    callAt === at && resultAt === undefined && !reused.has(call.id) ? { item, call } : [],
  );
}

/** A system turn that is under way is not shown another turn's calls. */
function isTurnOver(items: readonly Item[], last: number): boolean {
  const end = items[last];
  if (end && (isFinalAnswer(end.stored) || stopCauseOf(end.entry) !== undefined)) return true;
  return items.slice(last + 1).some(({ entry }) => isReminder(entry));
}

/** Whether the next move is someone's decision, whatever has become of the system turns since it was asked for. */
export function awaitsApproval({ items }: View): boolean {
  const item = items[approvalBehindEvents(items)];
  return item !== undefined && toolCallsOf(item.message).some((call) => call.awaitingApproval);
}

/** The place of an answer that asked for approval and is followed by system turns alone, or -1. */
function approvalBehindEvents(items: readonly Item[]): number {
  // Going backwards, an answer or a stop is not known to be a system turn's until that turn's event is met.
  let isAccountedFor = true;
  for (let at = items.length - 1; at >= 0; at--) {
    const item = items[at] as Item;
    if (wantsAnswer(item)) {
      if (!isSystemEvent(item.stored)) return -1;
      isAccountedFor = true;
    } else if (movesOn(item)) {
      const asks = item.unanswered && toolCallsOf(item.message).some((call) => call.awaitingApproval !== undefined);
      if (asks) return isAccountedFor ? at : -1;
      isAccountedFor = false;
    } else if (isReminder(item.entry) && !isAccountedFor) return -1;
  }
  return -1;
}

/** Whether a turn without input has something to do. */
export function isUnfinished(view: View): boolean {
  const { user, event } = progressOf(view);
  return user || event || pendingCallsOf(view).length > 0;
}
