import { type CompactionPlan, planCompaction } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import type { Task } from "../core/task.js";
import { compact } from "./compact.js";

/** Compacts into a successor once the transcript has reached `maxActiveTranscriptBytes`. */
export async function guardTranscriptSize(task: Task): Promise<void> {
  const { enabled, truncateAfterCompaction, maxActiveTranscriptBytes: most } = task.runtime.config.compaction;
  if (!enabled || !truncateAfterCompaction || most === 0) return;
  const conversation = await task.handle.current(task.signal);
  const size = (): number => conversation.log?.info?.bytes ?? 0;
  // A limit that the summary alone exceeds must not bring a compaction at every turn.
  if (size() < Math.max(most, conversation.compaction.leastBytes + most / 2)) return;
  const plan = (survey: Survey): CompactionPlan | undefined => {
    const planned = planCompaction(survey, "recent", survey.budget.threshold, most / 4);
    return planned.removed.length > 0 || survey.view.compaction ? planned : undefined;
  };
  const { compacted } = await compact(task, { trigger: "size", plan });
  if (compacted) conversation.compaction.leastBytes = size();
}
