import { isSlowToCount } from "../../budget/sizer.js";
import type { View } from "../../context/view.js";
import { pacer } from "../../shared/pacer.js";
import { type ModelMessage, promptTokens } from "../../transcript/message.js";
import type { Task } from "../core/task.js";

/** Counts in slices the long messages that a survey would count in one go. Gives a promise if there are any. */
export function countAhead(task: Task): Promise<void> | undefined {
  const long = longUnreported(task.handle.conversation.view);
  return long.length > 0 ? countEach(task, long) : undefined;
}

/** Those that no provider has reported on. */
function longUnreported({ items }: View): ModelMessage[] {
  const reported = items.findLastIndex(
    ({ message }) => message.role === "assistant" && message.usage !== undefined && promptTokens(message.usage) > 0,
  );
  return items
    .slice(reported + 1)
    .map(({ message }) => message)
    .filter(isSlowToCount);
}

async function countEach({ runtime, model, signal }: Task, messages: readonly ModelMessage[]): Promise<void> {
  const pace = pacer(signal);
  for (const message of messages) await runtime.sizer.countAhead(message, model.contextWindow, pace);
}
