import { textLengthOf } from "../budget/sizer.js";
import { applyChange, type Change, editOf } from "../context/edit.js";
import type { Item, View } from "../context/view.js";
import type { ModelMessage } from "../transcript/message.js";
import { omissionOf } from "../transcript/omission.js";

type Shortening = Extract<Change, { op: "shorten" }>;

/** However little of a result the model had room for, the summariser reads this many characters. */
const LEAST_READ = 16_000;

/**
 * Gives each item's message as a summariser is to read it. That is the original, unless it is a result that was
 * shortened before the model first saw it: nothing that was said rests on the rest, and recall still reaches that.
 */
export function asRead(view: View): (item: Item) => ModelMessage {
  const cuts = cutsIn(view);
  return ({ entry, stored }) => {
    const cut = cuts.get(entry.id);
    return cut ? applyChange(stored, cut) : stored;
  };
}

/** The length of the text that a summariser is to read of an item, even if its entry is slim. */
export function lengthAsRead(view: View): (item: Item) => number {
  const cuts = cutsIn(view);
  return ({ entry, stored, isRetracted }) => {
    const { head = Infinity, tail = 0 } = cuts.get(entry.id) ?? {};
    return Math.min(head + tail, textLengthOf(stored) + (isRetracted ? 0 : (omissionOf(entry)?.textChars ?? 0)));
  };
}

function cutsIn({ branch, all }: View): Map<string, Shortening> {
  const answers = new Set(all.flatMap(({ stored, entry }) => (stored.role === "assistant" ? entry : [])));
  const unread = new Set<string>();
  const cuts = new Map<string, Shortening>();
  for (const entry of branch) {
    if (answers.has(entry)) unread.clear();
    else if (entry.type === "message" && entry.message.role === "toolResult") unread.add(entry.id);
    for (const change of editOf(entry)?.changes ?? [])
      if (change.op === "shorten" && unread.has(change.id))
        cuts.set(change.id, {
          ...change,
          head: Math.max(change.head, LEAST_READ * 0.6),
          tail: Math.max(change.tail, LEAST_READ * 0.4),
        });
  }
  return cuts;
}
