import { asRead } from "../../compaction/as-read.js";
import { toSummarise } from "../../compaction/compose.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { withoutReasoning } from "../../compaction/reasoning.js";
import type { Span } from "../../compaction/stages.js";
import type { Survey } from "../../context/survey.js";
import { buildView, type Item, type View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { originalBranch } from "../../conversation/original-branch.js";
import { Timeline } from "../../conversation/timeline.js";
import { withOriginals } from "../../conversation/transcript-originals.js";
import { hasCode } from "../../shared/error.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import type { Runtime } from "../core/runtime.js";
import { surveyOf, type Task } from "../core/task.js";

/** The built-in summariser reads no files, but a host's hook or plugin may. */
export function needsFiles({ events, config }: Runtime): boolean {
  return events.hooks.size > 0 || Boolean(config.compaction.provider);
}

/** The survey with what is out of view read back, for a summary. `undefined` if the session has ended meanwhile. */
export async function surveyOfOriginals(task: Task, survey: Survey): Promise<Survey | undefined> {
  const { runtime } = task;
  try {
    const branch = await withOriginals(runtime.storage, survey.view.branch, needsFiles(runtime));
    if (branch === survey.view.branch) return survey;
    // Parsing a huge original and making its view each take long.
    await yieldToLoop();
    return surveyOf(task, { view: buildView(branch) });
  } catch (error) {
    if (hasCode(error, "LOG_CHANGED")) return undefined;
    throw error;
  }
}

/** What a summariser is given of these items of a view, after the notes that came before them. */
export function spanOf(view: View, items: readonly Item[], notes: string): Span {
  const read = asRead(view);
  const messages = toSummarise(items).map((item) => ({
    ...withoutReasoning(read(item)),
    timestamp: item.stored.timestamp ?? (Date.parse(item.entry.timestamp) || undefined),
  }));
  return { messages, ...(notes && { previousSummary: notes }) };
}

/** The present summary, and the messages that the plan removes. */
export function newSpanOf({ survey, removed }: CompactionPlan): Span {
  return spanOf(survey.view, removed, survey.view.carried.notes);
}

/** The last summary that can be built on, and the stored messages from there to the plan's cut. */
export async function originalsOf(
  conversation: Conversation,
  { survey, removed }: CompactionPlan,
  withFiles: boolean,
): Promise<Span> {
  const entries = await originalBranch(await Timeline.of(conversation), undefined, withFiles);
  const firstLive = entries.findIndex(({ id }) => id === survey.view.branch[0]?.id);
  if (firstLive < 0) throw new Error("The conversation changed while it was being summarised.");
  const view = buildView(entries);
  return spanOf(view, [...view.items.filter(({ index }) => index < firstLive), ...removed], view.carried.notes);
}
