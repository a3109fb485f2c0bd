import { Timeline } from "../../conversation/timeline.js";
import { readRecords, recordPath } from "../../storage/files/note-files.js";
import type { Task } from "../core/task.js";

/**
 * Records which of the entries that notes were made from are off the active branch, and which are on it again.
 * `before` is the timeline from before a move, which may have transcripts that the present one does not lead to.
 */
export async function markLeftNotes({ runtime, handle, signal }: Task, before?: Timeline): Promise<void> {
  const { workspace, config } = runtime;
  if (!workspace || config.compaction.memoryFlush.workspaceAccess !== "rw") return;
  const records = await readRecords(workspace, handle.key);
  const present = await Timeline.of(await handle.current(signal));
  const [left, resumed] = [new Set<string>(), new Set<string>()];
  for (const { sources } of records.flushes.toSorted((a, b) => (a.at ?? 0) - (b.at ?? 0)).reverse()) {
    await present.readUntil(() => sources.every((id) => present.hasOriginal(id)));
    await before?.readUntil(() => sources.every((id) => present.node(id) ?? before.node(id)));
    const isLeft = (id: string): boolean => {
      const node = present.node(id) ?? before?.node(id);
      // A summary says nothing that the messages kept with it do not follow from.
      return (
        node !== undefined && present.indexOf(id) === undefined && (node.type !== "compaction" || sources.length < 2)
      );
    };
    // What is older than notes that were and are on the branch has not moved.
    if (!sources.some((id) => isLeft(id) || records.left.has(id))) break;
    for (const id of sources) {
      if (!records.left.has(id) && isLeft(id)) left.add(id);
      if (records.left.has(id) && present.indexOf(id) !== undefined) resumed.add(id);
    }
  }
  if (left.size + resumed.size > 0) await recordPath(workspace, handle.key, [...left], [...resumed]);
}
