import { sizeOfRequest } from "../../context/measure.js";
import { lacksPicture, removalOf, type Shown } from "../../context/recalled.js";
import { freeToRemove } from "../../context/recalled-upkeep.js";
import type { Survey } from "../../context/survey.js";
import type { Conversation } from "../../conversation/conversation.js";
import { recordEdit, type Task, takeSurvey } from "../core/task.js";
import { mayHavePast } from "./out-of-view.js";

// What every request asks of automatic recall. The rest is loaded when there is something to do.

/** Whether this is a turn's first request, and something may have left the view. */
export function isRecallDue({ runtime, turn }: Task, conversation: Conversation): boolean {
  const { auto, scope } = runtime.config.recall;
  if (!auto || !turn || turn.hasRecalled) return false;
  const reachesBeyond = scope === "owner" || runtime.workspace !== undefined;
  return reachesBeyond || conversation.view.recalled.length > 0 || mayHavePast(runtime, conversation);
}

/** Takes out the blocks that can go for nothing, and as many as the request needs to fit. Reads the pictures of the rest. */
export async function fitRecalled(task: Task, given: Survey): Promise<Survey> {
  let survey = given;
  for (let leaving = toRemove(survey); leaving.length > 0; leaving = toRemove(survey)) {
    await recordEdit(task, removalOf(leaving));
    survey = await takeSurvey(task);
  }
  if (!survey.view.recalled.some(lacksPicture)) return survey;
  const { readPictures } = await import("./on-demand.js");
  await readPictures(task, survey.view.recalled.filter(lacksPicture));
  return takeSurvey(task);
}

function toRemove(survey: Survey): readonly Shown[] {
  const { recalled } = survey.view;
  if (recalled.length === 0) return recalled;
  if (sizeOfRequest(survey) <= survey.budget.limit) return freeToRemove(survey);
  // Once the oldest goes, the cache is lost for the others too.
  return recalled.length > 1 ? recalled.slice(0, -1) : recalled;
}

/** For a request that was refused. Gives whether there were any. */
export async function dropRecalled(task: Task): Promise<boolean> {
  const { recalled } = (await task.handle.current(task.signal)).view;
  if (recalled.length > 0) await recordEdit(task, removalOf(recalled));
  return recalled.length > 0;
}
