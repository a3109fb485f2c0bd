import { allPins } from "../../context/pins.js";
import { pendingCallsOf } from "../../context/progress.js";
import { viewFor } from "../../context/view.js";
import { copyJson } from "../../shared/json.js";
import { sizeToShow } from "../core/glance.js";
import type { SessionStatus } from "../core/session.js";
import type { Task } from "../core/task.js";

export async function statusOf(task: Task): Promise<SessionStatus> {
  const { storage, models } = task.runtime;
  const conversation = await task.handle.current(task.signal);
  const { key, log } = conversation;
  const { model } = task;
  const budget = models.budgetOf(model);
  const view = viewFor(conversation.view, model.id);
  const tokens = sizeToShow(task, conversation);
  const row = copyJson(await storage.getRow(key));
  return {
    key,
    sessionId: row?.sessionId,
    row,
    transcript: log && storage.locate(log.name),
    model: model.id,
    tokens,
    contextWindow: budget.window,
    threshold: budget.threshold,
    messageCount: view.items.filter(({ isRetracted }) => !isRetracted).length,
    compactionCount: row?.compactionCount ?? 0,
    provisional: view.carried.provisional === true,
    pendingCalls: pendingCallsOf(view).map(({ call }) => copyJson(call)),
    pins: copyJson(allPins(view.pins)),
  };
}
