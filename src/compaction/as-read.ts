import { applyChange, type Change, editOf } from "../context/edit.js";
import type { Item, View } from "../context/view.js";
import type { ModelMessage } from "../transcript/message.js";

type Shortening = Extract<Change, { op: "shorten" }>;

/** However little of a result the model had room for, the summariser reads this many characters. */
const LEAST_READ = 16_000;

/**
 * Gives each item's message as a summariser is to read it. That is the original, unless it is a result that was
 * shortened before the model first saw it: nothing that was said rests on the rest, and recall still reaches that.
 */
export function asRead({ branch, all }: View): (item: Item) => ModelMessage {
  const answers = new Set(all.flatMap(({ stored, entry }) => (stored.role === "assistant" ? entry : [])));
  const unread = new Set<string>();
  const cuts = new Map<string, Shortening>();
  for (const entry of branch) {
    if (answers.has(entry)) unread.clear();
    else if (entry.type === "message" && entry.message.role === "toolResult") unread.add(entry.id);
    for (const change of editOf(entry)?.changes ?? [])
      if (change.op === "shorten" && unread.has(change.id)) cuts.set(change.id, change);
  }
  return ({ entry, stored }) => {
    const cut = cuts.get(entry.id);
    if (!cut) return stored;
    return applyChange(stored, {
      ...cut,
      head: Math.max(cut.head, LEAST_READ * 0.6),
      tail: Math.max(cut.tail, LEAST_READ * 0.4),
    });
  };
}
