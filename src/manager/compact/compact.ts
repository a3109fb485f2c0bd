import { refuseInsideCallback } from "../../conversation/callback-guard.js";
import { abortable } from "../../shared/abort.js";
import { checkPlugin } from "../core/runtime.js";
import type { CompactionResult } from "../core/session.js";
import type { Task } from "../core/task.js";
import type { CompactionOrder } from "./compact-now.js";

/** Every compaction goes through here. It summarises a snapshot, and commits only if that is still the history. */
export async function compact(task: Task, order: CompactionOrder): Promise<CompactionResult> {
  const conversation = await task.handle.current(task.signal);
  refuseInsideCallback(conversation, "compaction");
  checkPlugin(task.runtime);
  const run = async (): Promise<CompactionResult> => (await import("./compact-now.js")).compactNow(task, order);
  return abortable(
    task.handle.run(() => conversation.compaction.inQueue(task.aside, run)),
    task.signal,
  );
}
