import { essentialsOf, type Survey } from "../context/survey.js";
import type { Item } from "../context/view.js";
import { clamp, sumOf } from "../shared/numbers.js";
import { lastPaceIn, type Pace } from "./prepared.js";

/** Until a summary has been timed: four slow calls in a row (memory flush, parts, merge, retry), of a dozen steps each. */
const UNTIMED_STEPS = 50;
/** The next summary may need a retry or a stage more than the last. */
const MARGIN = 2;
const RECENT_STEPS = 10;
const LEAST_LEAD = 0.2;
const MOST_LEAD = 0.45;

/** The size at which to begin summarising, so that the summary is there before a request would not fit. */
export function headStartAt(survey: Survey): number {
  const { window, threshold, limit } = survey.budget;
  // Most requests are nowhere near, and need not have their parts counted.
  if (survey.tokens <= Math.min(threshold, limit - window * MOST_LEAD)) return threshold;
  const { items } = survey.view;
  const answers = items.filter(({ message }) => message.role === "assistant");
  const recent = answers.slice(-RECENT_STEPS - 1);
  const sinceRecent = recent.length > RECENT_STEPS ? items.slice(items.indexOf(recent[0] as Item) + 1) : [];
  const perStep = Math.max(
    (survey.tokens - essentialsOf(survey).total) / Math.max(1, answers.length),
    sumOf(sinceRecent, survey.sizeOf) / RECENT_STEPS,
  );
  const pace = lastPaceIn(survey.view);
  const steps = pace ? MARGIN * (stepsDuring(pace, recent) + 1) : UNTIMED_STEPS;
  return Math.min(threshold, limit - clamp(perStep * steps, window * LEAST_LEAD, window * MOST_LEAD));
}

/** As many as last time, or more if answers now follow each other faster. */
function stepsDuring({ ms, steps }: Pace, recent: readonly Item[]): number {
  const timeOf = (item: Item | undefined): number => Date.parse(item?.entry.timestamp ?? "");
  const elapsed = timeOf(recent.at(-1)) - timeOf(recent[0]);
  return Math.max(steps, elapsed > 0 ? (ms * (recent.length - 1)) / elapsed : 0);
}
