import { warn } from "../../conversation/environment.js";
import { messageOf } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import { numberOrZero } from "../../shared/numbers.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { watchForFreeze } from "../core/lifespan.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";

/** Any host loses one to a restart. */
const MOST_LOST = 2;

const hasWaitUntil = ({ conversations }: Runtime): boolean => conversations.env.waitUntil !== undefined;

/** How many in a row were started and have not ended. Those of a host without `waitUntil` say nothing of one with it. */
function unfinishedIn(runtime: Runtime, row: SessionEntry | undefined): number {
  const record = row?.unfinishedBackground;
  return isObject(record) && (record.waitUntil || !hasWaitUntil(runtime)) ? numberOrZero(record.count) : 0;
}

/** Whether this host seems to end or freeze before background work is done, so that it would be paid for in vain. */
export function losesBackgroundWork({ runtime, handle }: Pick<Task, "runtime" | "handle">): boolean {
  return !runtime.lifespan.isLong && unfinishedIn(runtime, handle.conversation.lastSeenRow) >= MOST_LOST;
}

/** Runs work that is paid for. In the background, it is counted on the row from before it starts until it has ended. */
export async function counted<T>(
  task: Task,
  work: (task: Task) => Promise<T>,
  hasFailed: () => boolean = () => false,
): Promise<T> {
  if (!task.aside) return work(task);
  const { runtime, handle } = task;
  const note = (record: (row: SessionEntry) => unknown): Promise<unknown> =>
    runtime.storage
      .updateRow(handle.key, (row) => row && { ...row, unfinishedBackground: record(row) }, { durable: true })
      .catch((error) =>
        warn(runtime.logger, `Background work for ${handle.key} could not be noted: ${messageOf(error)}`),
      );
  await note((row) => ({ count: unfinishedIn(runtime, row) + 1, waitUntil: hasWaitUntil(runtime) }));
  const wasFrozen = watchForFreeze();
  let isLanded = false;
  try {
    task.signal?.throwIfAborted();
    // What it sets off is part of it.
    const result = await work({ ...task, aside: undefined });
    isLanded = !hasFailed();
    return result;
  } finally {
    // A call that a freeze has broken was lost like one whose process ended.
    if (!wasFrozen() || isLanded) await note(() => undefined);
  }
}
