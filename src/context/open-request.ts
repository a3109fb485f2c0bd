import { isFinalAnswer } from "../transcript/message.js";
import type { Item, View } from "./view.js";

/** A message that a person or the host sent as the user, as opposed to one that is only shown in that role. */
export function isUserInput({ entry }: Item): boolean {
  return entry.type === "message" && entry.message.role === "user";
}

/**
 * The request that is being worked on: an item, the text that the summary carries, or nothing once it is answered.
 * A message appended from outside the turn does not displace the turn's own.
 */
export function openRequestOf({ items, carried }: View): Item | string | undefined {
  const last = items.findLast(
    (item) => (isUserInput(item) || isFinalAnswer(item.stored)) && !item.entry.threadkeep?.interjected,
  );
  if (!last) return carried.openRequest;
  return isUserInput(last) ? last : undefined;
}
