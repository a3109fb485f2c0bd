import { planCompaction } from "../../compaction/plan.js";
import { type CompactionResult, compact } from "../compact/compact.js";
import { newSpanOf } from "../compact/originals.js";
import type { Workbench } from "../request/workbench.js";

/** Summarises what is older than the recent tail, which holds any call that is still running. */
export function compactOlder(bench: Workbench, instructions: string | undefined): Promise<CompactionResult> {
  return compact(bench, {
    trigger: "manual",
    instructions,
    plan(survey) {
      const planned = planCompaction(survey, "recent", survey.budget.threshold);
      return newSpanOf(planned).messages.length > 0 ? planned : undefined;
    },
  });
}
