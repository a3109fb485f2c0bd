import { essentialsOf, type Survey } from "../context/survey.js";
import { clamp } from "../shared/numbers.js";

/** Enough for four slow calls in a row (memory flush, parts, merge, retry), each as long as a dozen steps. */
const STEPS_OF_LEAD = 50;
const LEAST_LEAD = 0.2;
const MOST_LEAD = 0.45;

/** The size at which to begin summarising, so that the summary is there before a request would not fit. */
export function headStartAt(survey: Survey): number {
  const { window, threshold, limit } = survey.budget;
  // Most requests are nowhere near, and need not have their parts counted.
  if (survey.tokens <= Math.min(threshold, limit - window * MOST_LEAD)) return threshold;
  const steps = survey.view.items.filter(({ message }) => message.role === "assistant").length;
  const perStep = (survey.tokens - essentialsOf(survey).total) / Math.max(1, steps);
  return Math.min(threshold, limit - clamp(perStep * STEPS_OF_LEAD, window * LEAST_LEAD, window * MOST_LEAD));
}
