import { planCompaction } from "../../compaction/plan.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { loadOf } from "../../context/media.js";
import { isEditedByServer } from "../../context/outgoing.js";
import type { Survey } from "../../context/survey.js";
import { compact } from "../compact/compact.js";
import { outgoingOf, type Task, takeSurvey } from "../core/task.js";

/** A survey for the next request. What a provider clears from its prompt is still sent, so tokens do not bound bytes. */
export async function surveyWithinBytes(task: Task): Promise<Survey> {
  const survey = await takeSurvey(task);
  if (!isEditedByServer(survey.view) || !task.runtime.config.compaction.enabled) return survey;
  const most = hygieneRulesFor(task.model).maxRequestBytes * 0.9 - (task.frame?.bytes ?? 0);
  const isTooLarge = ({ view }: Survey): boolean => loadOf(outgoingOf(task, view).sentView()).bytes > most;
  if (!isTooLarge(survey)) return survey;
  await compact(task, {
    trigger: "precheck",
    plan: (now) => (isTooLarge(now) ? planCompaction(now, "recent", now.budget.threshold, most / 2) : undefined),
  });
  return takeSurvey(task);
}
