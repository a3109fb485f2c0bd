import { composeCompaction, layOut } from "../../compaction/compose.js";
import { extractiveSummary } from "../../compaction/extractive.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { planCompactionAt } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import { buildView } from "../../context/view.js";
import { originalBranch } from "../../conversation/original-branch.js";
import type { Timeline } from "../../conversation/timeline.js";
import { byAge, type TimelineNode } from "../../conversation/timeline-node.js";
import type { Draft } from "../../transcript/entry.js";
import { entryFrom } from "../../transcript/entry.js";
import { retractionDraft } from "../../transcript/own-entries.js";
import type { Task } from "../core/task.js";
import { surveyOf } from "../core/task.js";
import { appendixOf } from "./appendix.js";
import { compact } from "./compact.js";
import { newSpanOf } from "./originals.js";

/**
 * The entries that retract these ids on a timeline's branch, unless it has done so already. If its summary may repeat
 * them, they include a stopgap that is made from the originals, so that no model call stands between the two.
 * `replaced` is such a summary that the branch needs, though it does not have it.
 */
export async function retractionDrafts(
  task: Task,
  timeline: Timeline,
  given: readonly string[],
  replaced?: TimelineNode,
): Promise<Draft[]> {
  await timeline.includeInherited();
  await timeline.readUntil(() => given.every((id) => timeline.hasOriginal(id)));
  const { path, retracted, tainted } = timeline;
  const own = given.filter((id) => !retracted.get(id));
  if (own.length === 0) return [];

  // The summary of a path that was left may quote any message off the branch and, by way of a summary that was left
  // with it, any older message on the branch too.
  const nodes = own.flatMap((id) => timeline.node(id) ?? []).sort(byAge);
  const [oldest] = nodes;
  const leftSummaries = timeline.summaries().filter((node) => oldest && byAge(oldest, node) < 0);
  const [oldestLeft] = [...nodes, ...leftSummaries].filter(({ id }) => timeline.indexOf(id) === undefined).sort(byAge);
  const quoting = path.filter((node) => node.type === "branch_summary" && oldestLeft && byAge(oldestLeft, node) < 0);
  const ids = [...own, ...quoting.map(({ id }) => id)];
  // A fork whose parent's transcript is gone knows only which of its summaries stand for the message.
  const lostAt = own.every((id) => timeline.node(id)) ? 0 : path.findLastIndex(({ id }) => tainted.has(id)) + 1;
  // A summary that was written from the provider's cache has seen the kept tail too.
  const later = path.slice(
    0,
    ids.reduce((most, id) => Math.max(most, timeline.indexOf(id) ?? 0), lostAt),
  );
  const summaries = later.filter(({ type }) => type === "compaction");
  const retraction = { ids, summaries: summaries.map(({ id }) => id) };
  const record = retractionDraft(retraction);
  const current = replaced ?? summaries[0];
  if (!current) return [record];

  for (const { id } of summaries) tainted.add(id);
  const entries = await originalBranch(timeline, retraction);
  const firstKeptEntryId = entries.find(({ id }) => id === current.keptFrom)?.id ?? current.id;
  const keptAt = entries.findIndex(({ id }) => id === firstKeptEntryId);
  const survey = surveyOf(task, { view: buildView([...entries, entryFrom(record, 0)]) });
  const plan = planCompactionAt(
    survey,
    survey.view.items.filter(({ index }) => index < keptAt).length,
    survey.budget.threshold,
  );
  const layout = layOut(plan, task.runtime.config.compaction, await appendixOf(task, plan));
  const text = extractiveSummary({ ...newSpanOf(plan), maxTokens: layout.notesTokens, count: survey.sizer.text });
  // The record comes last, so that a write which is cut short is made again in full.
  return [{ ...composeCompaction({ ...plan, keptAt }, layout, { text, provisional: true }), firstKeptEntryId }, record];
}

/** Has the summariser replace that stopgap. If it fails, the next compaction does. */
export async function redoStopgap(task: Task): Promise<void> {
  const plan = (survey: Survey): CompactionPlan | undefined =>
    survey.view.carried.provisional ? planCompactionAt(survey, 0, survey.budget.threshold) : undefined;
  await compact(task, { trigger: "manual", plan }).catch(() => task.signal?.throwIfAborted());
}
