import type { CompactionPlan } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import { messageOf } from "../../shared/error.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import type { Task } from "../core/task.js";
import { compact } from "./compact.js";
import { losesBackgroundWork } from "./landing.js";

/** The built-in extractive summariser keeps nobody waiting, so on its own it runs in line. */
export function worksInBackground(task: Task): boolean {
  const { config, llm, events, memoryFlush } = task.runtime;
  const isUnderWay = task.handle.conversation.compaction.background !== undefined;
  const canBeSlow =
    llm !== "offline" || config.compaction.provider !== undefined || events.hooks.size > 0 || Boolean(memoryFlush);
  return config.compaction.background && canBeSlow && (isUnderWay || !losesBackgroundWork(task));
}

/**
 * Starts work that outlives the call and its turn, unless the conversation has some under way. It takes the lock only
 * to write. `close` waits for it, and a reset, branch or deletion aborts it.
 */
export function inBackground(task: Task, work: (task: Task) => Promise<unknown>): void {
  const { logger } = task.runtime;
  const { compaction, key } = task.handle.conversation;
  if (compaction.background) return;
  // A task looks its model up through its handle, which may have ended by the time that the work begins.
  const from = { ...task };
  const started = task.runtime.conversations.runAside(key, async (handle, signal, aside) => {
    const end = (): void => {
      compaction.background = undefined;
    };
    aside.whenAbandoned(end);
    try {
      // The reply that set this off goes out first.
      await yieldToLoop();
      signal.throwIfAborted();
      await work({ ...from, handle, signal, aside, notices: compaction.notices, refusal: undefined, turn: undefined });
    } catch (error) {
      if (!signal.aborted) logger.warn?.(`Background compaction failed for ${key}: ${messageOf(error)}`);
    } finally {
      end();
    }
  });
  compaction.background = started;
}

/** A compaction that saves money rather than room. */
export async function compactEarly(task: Task, plan: (survey: Survey) => CompactionPlan | undefined): Promise<void> {
  if (!task.runtime.config.compaction.enabled) return;
  const work = (on: Task): Promise<unknown> => compact(on, { trigger: "economy", plan });
  if (worksInBackground(task)) inBackground(task, work);
  else await work(task);
}
