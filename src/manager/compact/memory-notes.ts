import { hashOf } from "../../shared/hash.js";
import { recordFlush, removeSourcedNotes, type SourcedText } from "../../storage/files/note-sources.js";
import { recordOwner } from "../../storage/files/owned-notes.js";
import { appendNotes } from "../../storage/files/workspace.js";
import { hasLeftTrace } from "../../storage/traces.js";
import { retractionOf } from "../../transcript/own-entries.js";
import type { Task } from "../core/task.js";
import { underLock } from "../maintenance/under-lock.js";
import { markLeftNotes } from "./left-notes.js";

/** Notes have a lock of their own, so that a flush never waits for a turn. No session has such a key. */
export const notesLockOf = (key: string): string => `notes:${hashOf(key)}`;

/**
 * Appends notes that were made from the entries `sources`, or only records them if a host has written them itself.
 * They are not kept if one of the entries has been retracted or erased since.
 */
export function saveNotes(
  task: Task,
  workspace: string,
  notes: SourcedText,
  from: { log: string | undefined; owner: string | undefined },
  isWritten: boolean = false,
): Promise<boolean> {
  const { runtime, handle, signal } = task;
  return underLock(runtime, notesLockOf(handle.key), signal, async () => {
    const { view } = await handle.current(signal);
    const records = view.branch.flatMap((entry) => retractionOf(entry) ?? []);
    const gone = new Set(records.flatMap(({ ids, summaries }) => [...ids, ...summaries]));
    const isStale = notes.sources.some((id) => gone.has(id));
    if (isStale && !isWritten) return false;
    if (from.log !== undefined && !(await hasLeftTrace(runtime.storage, from.log))) return false;
    if (from.owner !== undefined) await recordOwner(workspace, from.owner, handle.key);
    // The record comes first, so that a crash leaves no notes of unknown origin.
    await recordFlush(workspace, handle.key, notes);
    // A branch may have come in between.
    const onBranch = new Set(view.branch.map(({ id }) => id));
    if (!notes.sources.every((id) => onBranch.has(id))) await markLeftNotes(task);
    if (isStale) await removeSourcedNotes(workspace, handle.key, gone);
    else if (!isWritten) await appendNotes(workspace, notes.file, notes.text);
    return !isStale;
  });
}

/** Takes out a key's notes that were made from any of these entries. Gives the other sources of each. */
export async function withdrawNotes(
  { runtime, signal }: Task,
  key: string,
  gone: ReadonlySet<string>,
): Promise<string[][]> {
  const { workspace, config } = runtime;
  if (!workspace || config.compaction.memoryFlush.workspaceAccess !== "rw") return [];
  const removed = await underLock(runtime, notesLockOf(key), signal, () => removeSourcedNotes(workspace, key, gone));
  // A host may have appended several times in one flush.
  const distinct = new Map(removed.map((sources) => [sources.join(), sources]));
  return [...distinct.values()].map((sources) => sources.filter((id) => !gone.has(id)));
}
