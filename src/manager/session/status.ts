import { allPins } from "../../context/pins.js";
import { copyJson } from "../../shared/json.js";
import { surveyOf, type Workbench } from "../request/workbench.js";
import type { SessionStatus } from "./session.js";

export async function statusOf(bench: Workbench): Promise<SessionStatus> {
  const { storage } = bench.runtime;
  const conversation = await bench.access.current(bench.signal);
  const { key, log } = conversation;
  const { model, tokens, budget, view } = surveyOf(bench, conversation);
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
    messageCount: view.items.length,
    compactionCount: row?.compactionCount ?? 0,
    provisional: view.carried.provisional === true,
    pins: copyJson(allPins(view.pins)),
  };
}
