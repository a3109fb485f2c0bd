import { sizeOfRequest } from "../../context/measure.js";
import { allPins } from "../../context/pins.js";
import { pendingCallsOf } from "../../context/progress.js";
import { copyJson } from "../../shared/json.js";
import type { SessionStatus } from "../core/session.js";
import { surveyOf, type Task } from "../core/task.js";

export async function statusOf(task: Task): Promise<SessionStatus> {
  const { storage } = task.runtime;
  const conversation = await task.handle.current(task.signal);
  const { key, log } = conversation;
  const survey = surveyOf(task, conversation);
  const { model, budget, view } = survey;
  const row = copyJson(await storage.getRow(key));
  return {
    key,
    sessionId: row?.sessionId,
    row,
    transcript: log && storage.locate(log.name),
    model: model.id,
    tokens: sizeOfRequest(survey),
    contextWindow: budget.window,
    threshold: budget.threshold,
    messageCount: view.items.filter(({ isRetracted }) => !isRetracted).length,
    compactionCount: row?.compactionCount ?? 0,
    provisional: view.carried.provisional === true,
    pendingCalls: pendingCallsOf(view).map(({ call }) => copyJson(call)),
    pins: copyJson(allPins(view.pins)),
  };
}
