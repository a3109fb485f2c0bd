import { cycleOf, flushThreshold, hasFlushed } from "../../compaction/memory-plan.js";
import type { Survey } from "../../context/survey.js";
import { buildView, type View } from "../../context/view.js";
import { asCallbackOf } from "../../conversation/callback-guard.js";
import type { Conversation } from "../../conversation/conversation.js";
import { Timeline } from "../../conversation/timeline.js";
import { withSignal } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { numberOrZero } from "../../shared/numbers.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import type { MemoryFlushEvent, MemoryFlushSkip } from "../core/memory-flush-types.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";
import { counted, losesBackgroundWork } from "./landing.js";

/** Runs before each compaction, unless this cycle has had its flush. Only the caller's abort is thrown. */
export async function flushMemory(task: Task): Promise<void> {
  const { runtime, handle, signal } = task;
  let isOurs = false;
  try {
    await flush(task, async () => {
      const conversation = await handle.current(signal);
      isOurs = await claim(task, conversation);
      return isOurs ? conversation : undefined;
    });
  } finally {
    // If this fails, the worst that follows is a second flush.
    if (isOurs)
      await runtime.storage
        .updateRow(handle.key, (row) => row && { ...row, memoryFlushUnfinished: undefined })
        .catch(() => {});
  }
}

/** Flushes the last view of a session that has expired. The caller waits only on a host that would lose the flush. */
export async function flushExpired(task: Task, view: View): Promise<void> {
  const { runtime, handle, model } = task;
  if (!view.summary && !view.items.some(({ entry }) => entry.type === "message")) return;
  const { key, row, log, lastFrame } = handle.conversation;
  const isAwaited = !reasonToSkip(runtime) && losesBackgroundWork(task);
  const { done } = runtime.conversations.runAside(key, (own, signal, aside) =>
    // The message that ended the session goes first.
    flush({ runtime, handle: own, model, signal, aside: isAwaited ? undefined : aside }, async () => {
      await yieldToLoop();
      signal.throwIfAborted();
      return { key, row, log, view, lastFrame };
    }),
  );
  if (isAwaited) await done;
}

/** Takes notes again from what is left of an earlier flush's entries. */
export async function flushAgain(task: Task, ids: readonly string[]): Promise<void> {
  await flush(task, async () => {
    const conversation = await task.handle.current(task.signal);
    const view = buildView(await messagesAmong(await Timeline.of(conversation), ids));
    const { key, row, log, lastFrame } = conversation;
    return view.items.length > 0 ? { key, row, log, view, lastFrame } : undefined;
  });
}

/** Those of these entries that are messages and not retracted, in this session and in the ended ones before it. */
async function messagesAmong(timeline: Timeline, ids: readonly string[]): Promise<Entry[]> {
  await timeline.readUntil(() => ids.every((id) => timeline.node(id)));
  const nodes = ids.flatMap((id) => (timeline.retracted.has(id) ? [] : (timeline.node(id) ?? [])));
  const own = await timeline.entriesOf(nodes.filter(({ role }) => role));
  const missing = ids.filter((id) => !timeline.node(id));
  const earlier = missing.length > 0 && (await timeline.earlierSession());
  return earlier ? [...(await messagesAmong(earlier, missing)), ...own] : own;
}

/** Asked after each turn. A skip is left for the compaction to report, or every turn until then would repeat it. */
export function isFlushNear(runtime: Runtime, { tokens, budget }: Survey): boolean {
  return !reasonToSkip(runtime) && tokens >= flushThreshold(budget, runtime.config.compaction.memoryFlush);
}

export function reasonToSkip({ config, memoryFlush, workspace }: Runtime): MemoryFlushSkip | undefined {
  const { enabled, workspaceAccess } = config.compaction.memoryFlush;
  if (!enabled) return "disabled";
  if (memoryFlush === false) return "host-owned";
  if (workspaceAccess !== "rw") return "workspace-access";
  return memoryFlush || workspace ? undefined : "no-workspace";
}

/** A host that has set up nothing for a flush does not need to hear that there was none. */
function isExpected({ config, memoryFlush, workspace }: Runtime): boolean {
  const { model, prompt, systemPrompt } = config.compaction.memoryFlush;
  return Boolean(memoryFlush || workspace || model || prompt || systemPrompt);
}

/** `find` gives what to take notes from, or nothing if that has been done. */
async function flush(
  task: Task,
  find: () => Promise<Pick<Conversation, "key" | "row" | "log" | "view" | "lastFrame"> | undefined>,
): Promise<void> {
  const { runtime, handle, signal } = task;
  const reason = reasonToSkip(runtime);
  if (reason) {
    if (isExpected(runtime)) runtime.events.emit("memory_flush", { key: handle.key, outcome: "skipped", reason });
    return;
  }
  let event: MemoryFlushEvent;
  try {
    const source = await find();
    if (!source) return;
    const run = (on: Task): Promise<MemoryFlushEvent> =>
      withSignal(
        [signal],
        async (deadline) => new (await import("./memory-job.js")).MemoryJob(on, source, deadline).run(),
        runtime.config.compaction.timeoutSeconds * 1000,
      );
    event = await asCallbackOf(handle.conversation, () => counted(task, run));
  } catch (error) {
    signal?.throwIfAborted();
    runtime.logger.warn?.(`The memory flush failed for ${handle.key}: ${messageOf(error)}`);
    event = { key: handle.key, outcome: "failed", error };
  }
  runtime.events.emit("memory_flush", event);
}

/** Marks the cycle before any work is done, so that no other process, and nothing that the flush sets off, repeats it. */
async function claim(task: Task, conversation: Conversation): Promise<boolean> {
  const { storage, now, config } = task.runtime;
  const isDue = (row: SessionEntry): boolean => {
    if (!hasFlushed(row)) return true;
    // One whose process ended under it is made again.
    const isOverdue = now() - numberOrZero(row.memoryFlushAt) > config.compaction.timeoutSeconds * 1000;
    return row.memoryFlushUnfinished === true && (isOverdue || losesBackgroundWork(task));
  };
  const seen = await storage.getRow(conversation.key);
  if (!seen || !isDue(seen)) return false;
  let isOurs = false;
  await conversation.noteOnRow((row) => {
    isOurs = isDue(row);
    return isOurs
      ? { memoryFlushAt: now(), memoryFlushCompactionCount: cycleOf(row), memoryFlushUnfinished: true }
      : {};
  });
  return isOurs;
}
