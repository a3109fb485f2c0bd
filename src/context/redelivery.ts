import { isFinalAnswer } from "../transcript/message.js";
import type { Carried } from "./carried.js";
import { isUserInput } from "./open-request.js";
import type { Item } from "./view.js";

/**
 * The ids of the inbound messages that are stored, oldest first, and whether an answer has followed each.
 * The reply to a system event, such as a heartbeat, answers that event alone.
 */
export function answeredIds(carried: Carried, items: readonly Item[]): Map<string, boolean> {
  const ids = new Map(carried.messageIds);
  const waiting = [...ids].flatMap(([id, answered]) => (answered ? [] : id));
  let event: string[] | undefined;
  for (const item of items) {
    const { stored } = item;
    const isOfTurn = !item.entry.threadkeep?.interjected;
    if (stored.role === "user" && isUserInput(item)) {
      const own = typeof stored.idempotencyKey === "string" ? [stored.idempotencyKey] : [];
      for (const id of own) ids.set(id, false);
      waiting.push(...own);
      if (isOfTurn) event = stored.provenance?.kind === "internal_system" ? own : undefined;
    } else if (isOfTurn && isFinalAnswer(stored)) {
      for (const id of event ?? waiting.splice(0)) ids.set(id, true);
      event = undefined;
    }
  }
  return ids;
}
