import { type CompactionPlan, planCompaction } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import type { CompactionResult, CompactOptions } from "../core/session.js";
import type { Task } from "../core/task.js";
import { compact } from "./compact.js";
import { newSpanOf } from "./originals.js";

/**
 * Without a configured tail it is a hard checkpoint: the summary covers everything. `keepRecent` always leaves the
 * tail, which holds any call that is still running, and does nothing unless some message is older than that.
 */
export function compactByHand(
  task: Task,
  { instructions, keepRecent, provisional }: CompactOptions,
): Promise<CompactionResult> {
  const keep = keepRecent || task.runtime.config.compaction.keepRecentTokens !== undefined ? "recent" : "nothing";
  const plan = (survey: Survey): CompactionPlan | undefined => {
    const planned = planCompaction(survey, keep, survey.budget.threshold);
    const redoesStopgap = !keepRecent && survey.view.carried.provisional;
    return newSpanOf(planned).messages.length > 0 || redoesStopgap ? planned : undefined;
  };
  return compact(task, { trigger: "manual", instructions, provisional, plan });
}
