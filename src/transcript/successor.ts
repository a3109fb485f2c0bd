import type { Entry } from "./entry.js";
import { textOf } from "./message.js";
import { modelMessageOf } from "./model-message.js";

const LEAST_REPEAT_LENGTH = 24;
const REPEAT_WITHIN_MS = 60_000;

/** For an entry that records a setting, which setting. Only the latest entry for each outlives a transcript. */
export function settingOf(entry: Entry): string | undefined {
  if (entry.type === "custom")
    return String(entry.customType).startsWith("threadkeep.") ? undefined : `custom:${entry.customType}`;
  return ["model_change", "thinking_level_change", "session_info"].includes(entry.type) ? entry.type : undefined;
}

/** Entries as one unbroken chain, with their ids kept. */
export function chained(entries: readonly Entry[]): Entry[] {
  return entries.map(
    ({ appendMode: _onTheBranchNow, ...entry }, index) =>
      ({ ...entry, parentId: entries[index - 1]?.id ?? null }) as Entry,
  );
}

export interface SuccessorOptions {
  /** The latest entry for each setting, oldest first. */
  settings: readonly Entry[];
  /** The request that is being answered, which stays even if it is a repeat. */
  openRequest?: Entry;
  /** Several people write here, so two messages that name no sender may be from two of them. */
  isShared: boolean;
}

/** The entries of the transcript that follows a compaction: the settings, the kept tail without repeats, the summary. */
export function successorEntries(
  live: readonly Entry[],
  { settings, openRequest, isShared }: SuccessorOptions,
): Entry[] {
  const liveIds = new Set(live.map(({ id }) => id));
  const isRepeat = repeatDetector(isShared);
  const kept = settings.filter(({ id }) => !liveIds.has(id));
  /** For each entry that is left out, the one that stands before the gap. */
  const standIns = new Map<unknown, string | undefined>();
  for (const entry of live) {
    const labelsNothing =
      entry.type === "label" && (!liveIds.has(entry.targetId as string) || standIns.has(entry.targetId));
    const request = entry.threadkeep?.request;
    if (labelsNothing || (isRepeat(entry) && entry !== openRequest)) standIns.set(entry.id, kept.at(-1)?.id);
    else if (!request || !standIns.has(request.after)) kept.push(entry);
    else
      kept.push({
        ...entry,
        threadkeep: { ...entry.threadkeep, request: { ...request, after: standIns.get(request.after) } },
      });
  }
  return chained(kept);
}

/** Tells, of each entry in turn, whether it is a long user message that the same person sent moments ago. */
function repeatDetector(isShared: boolean): (entry: Entry) => boolean {
  const sentAt = new Map<string, number>();
  return (entry) => {
    const message = entry.type === "message" && entry.message.role === "user" ? modelMessageOf(entry) : null;
    if (message?.role !== "user" || textOf(message).length < LEAST_REPEAT_LENGTH) return false;
    if (isShared && message.senderId === undefined) return false;
    const identity = JSON.stringify([message.senderId, message.provenance, message.content]);
    const time = message.timestamp ?? Date.parse(entry.timestamp);
    if (Math.abs(time - (sentAt.get(identity) ?? -Infinity)) <= REPEAT_WITHIN_MS) return true;
    sentAt.set(identity, time);
    return false;
  };
}
