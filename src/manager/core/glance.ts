import { sizeOfRequest } from "../../context/measure.js";
import type { Conversation } from "../../conversation/conversation.js";
import { surveyOf, type Task } from "./task.js";

// Counting a whole context takes longer than reading it. What sends nothing gets by with an estimate, away from limits.

/** An estimate above this share of a limit does not tell on which side of it the count is. */
const NEAR = 0.75;
/** Fewer tokens are quickly counted, and too few for the errors of sampling to cancel out. */
const LEAST_ESTIMATED = 8000;

/** The size of the context, to be shown. It is a count wherever it is near the threshold or over it. */
export function sizeToShow(task: Task, of: Pick<Conversation, "view">): number {
  const survey = surveyOf(task, of, task.runtime.estimator);
  const { isRough, tokens, budget } = survey;
  const isGoodEnough = !isRough || (tokens >= LEAST_ESTIMATED && tokens < budget.threshold * NEAR);
  return sizeOfRequest(isGoodEnough ? survey : surveyOf(task, of));
}

/** Whether the context is so far below a share of the window that there is no need to count it. */
export function isWellBelow(task: Task, of: Pick<Conversation, "view">, share: number): boolean {
  const { tokens, budget } = surveyOf(task, of, task.runtime.estimator);
  return tokens < budget.window * share * NEAR;
}
