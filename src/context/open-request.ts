import { isFinalAnswer } from "../transcript/message.js";
import { stopCauseOf } from "../transcript/own-entries.js";
import type { Item, View } from "./view.js";

/** A message that a person or the host sent as the user, as opposed to one that is only shown in that role. */
export function isUserInput({ entry }: Item): boolean {
  return entry.type === "message" && entry.message.role === "user";
}

/** A user's input, unless it was only overheard or has been retracted. */
export function wantsAnswer(item: Item): boolean {
  return isUserInput(item) && !item.entry.threadkeep?.noReply && !item.isRetracted;
}

/** An answer, a request or a stop. What arrives from outside a running turn does not move that turn on. */
export function movesOn(item: Item): boolean {
  const { entry, stored } = item;
  return (
    !entry.threadkeep?.interjected &&
    (stored.role === "assistant" || wantsAnswer(item) || stopCauseOf(entry) !== undefined)
  );
}

/** The request that is being worked on: an item, the text that the summary carries, or nothing once it is over. */
export function openRequestOf({ items, carried }: View): Item | string | undefined {
  const last = items.findLast((item) => movesOn(item) && (item.stored.role === "user" || isFinalAnswer(item.stored)));
  if (!last) return carried.openRequest;
  return isUserInput(last) ? last : undefined;
}
