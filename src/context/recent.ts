import { type Entry, entryFrom, isBoundary } from "../transcript/entry.js";
import { pairSafeBoundaries } from "../transcript/pairs.js";
import { editDraft } from "./edit.js";
import { eventBefore } from "./housekeeping.js";
import { isUserInput, movesOn, openRequestOf } from "./open-request.js";
import { progressAfter } from "./progress.js";
import type { View } from "./view.js";

export function isSince({ timestamp }: Entry, time: number): boolean {
  return Date.parse(timestamp) >= time;
}

/** The end of a branch from `time` on, as the start of a session. It has no summary, since that covers what is older. */
export function recentEntries(view: View, time: number, now: number): Entry[] {
  // The answers' reported sizes and signed thinking hold only for the history that they had.
  const edit = editDraft({ reason: "reset", changes: [], dropThinking: true });
  const recent = view.branch
    .slice(startOf(view, time))
    .map((entry) => (isBoundary(entry) ? entryFrom({ ...edit, id: entry.id }, now) : entry));
  const hasAnswer = recent.some((entry) => entry.type === "message" && entry.message.role === "assistant");
  return hasAnswer ? [...recent, entryFrom(edit, now)] : recent;
}

/** An answer takes its request along, and a result its call. */
function startOf(view: View, time: number): number {
  const { branch, items } = view;
  const since = branch.findIndex((entry) => isSince(entry, time));
  if (since < 0) return branch.length;
  const first = startOfSilentTurn(view, since) ?? since;
  let at = items.findIndex(({ index }) => index >= first);
  if (at < 0) return first;
  const next = items.slice(at).find((item) => movesOn(item) || item.stored.role === "toolResult");
  const before = { ...view, items: items.slice(0, at) };
  const request = next && !isUserInput(next) && openRequestOf(before);
  if (typeof request === "object") {
    // Messages that were received in a burst get one answer.
    const { waiting } = progressAfter(view.carried, before.items);
    const burst = waiting.includes(request) ? waiting.find(({ entry }) => entry.threadkeep?.received) : undefined;
    at = items.indexOf(burst ?? request);
  }
  at = pairSafeBoundaries(items.map(({ message }) => message)).lastIndexOf(true, at);
  return items.slice(at).reduce((least, { index }) => Math.min(least, index), first);
}

/** Of the one that the entry at `index` falls in. Without its prompt, a silent answer would pass for a real one. */
function startOfSilentTurn({ all }: View, index: number): number | undefined {
  const at = all.findIndex((item) => item.index >= index);
  const event = all[at]?.isLeftOut ? eventBefore(all, at) : undefined;
  const start = event === undefined ? undefined : all[event]?.index;
  return start !== undefined && start < index ? start : undefined;
}
