import type { Carried } from "../compaction/carried.js";
import { isFinalAnswer } from "../transcript/message.js";
import type { Item } from "./view.js";

/** The ids of the inbound messages that are stored, oldest first, and whether an answer has followed each. */
export function answeredIds(carried: Carried, items: readonly Item[]): Map<string, boolean> {
  const lastAnswer = items.findLastIndex(
    ({ stored, entry }) => isFinalAnswer(stored) && !entry.threadkeep?.interjected,
  );
  const ids = new Map(carried.messageIds.map(([id, answered]) => [id, answered || lastAnswer >= 0]));
  items.forEach(({ stored }, at) => {
    if (stored.role === "user" && typeof stored.idempotencyKey === "string")
      ids.set(stored.idempotencyKey, at < lastAnswer);
  });
  return ids;
}
