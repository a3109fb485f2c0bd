import { cacheLifeFor } from "../../budget/model-defaults.js";
import { isTransientError } from "../../budget/provider-error.js";
import { silentOverflowIn } from "../../budget/silent-overflow.js";
import type { Frame } from "../../budget/sizer.js";
import { asRead } from "../../compaction/as-read.js";
import { groupMessages } from "../../compaction/chunks.js";
import { toSummarise } from "../../compaction/compose.js";
import { calendarOf } from "../../compaction/dates.js";
import { judgeSummary } from "../../compaction/judge.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { appendedPrompt } from "../../compaction/prompt.js";
import { answerOf, type SummaryJob } from "../../compaction/stages.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { wellFormed } from "../../context/hygiene/well-formed.js";
import { sizeOfRequest } from "../../context/measure.js";
import { tokensOf } from "../../context/media-costs.js";
import { isEditedByServer, withNeededTools } from "../../context/outgoing.js";
import { statedCacheLife } from "../../context/pruning/cache-clock.js";
import { buildView } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { withSignal } from "../../shared/abort.js";
import type { Entry } from "../../transcript/entry.js";
import type { Llm } from "../../transcript/llm.js";
import { RECALL_LABEL } from "../../transcript/marks.js";
import { textOf } from "../../transcript/message.js";
import { outgoingOf, type Task } from "../core/task.js";

/** A conversation that the provider has in its cache. */
export interface CachedPrefix {
  plan: CompactionPlan;
  frame: Frame;
}

/** Even a provider that keeps a prefix for longer is only sure to for this long. */
const SURELY_WARM_MS = 5 * 60_000;
const MOST_ANSWER_SLACK = 4096;
const SKIP_RECALLED = `Messages that begin with ${RECALL_LABEL}] only quote older ones. Take nothing from them.`;

/** Only a provider that has just reported a cache hit on this very prefix is counted on for another. */
export function cachedPrefixOf(
  { runtime, model }: Task,
  conversation: Conversation,
  plan: CompactionPlan,
): CachedPrefix | undefined {
  const { lastModel, lastFrame, lastRequestAt = -Infinity } = conversation;
  const { view } = plan.survey;
  const last = view.items.findLast(({ message }) => message.role === "assistant");
  const wasHit = last?.message.role === "assistant" && (last.message.usage?.cacheRead ?? 0) > 0;
  const life = statedCacheLife(view, model.id) ?? cacheLifeFor(runtime.config, model);
  const isWarm = runtime.now() - lastRequestAt < Math.min(SURELY_WARM_MS, life);
  if (!wasHit || !isWarm || !lastFrame || lastModel?.id !== model.id || (view.edits.at(-1) ?? -1) > last.follows)
    return undefined;
  // A summary may stand only for what its writer has read, and the provider has put some of that aside.
  if (isEditedByServer(view) || outgoingOf({ model }, view).isCompacted) return undefined;
  // A summary could repeat a recalled passage, and a retraction from outside the session would not reach it there.
  if (view.recalled.some(({ block }) => !block.isOfSession)) return undefined;
  return { plan, frame: withNeededTools(lastFrame, view, hygieneRulesFor(model)) };
}

/**
 * Sends the conversation as the model last saw it, with the request for a summary appended, so that the cache pays for
 * most of the call. Gives `undefined` where that does not fit or does not bring a summary.
 */
export async function summariseFromCache(
  task: Task,
  llm: Llm,
  { plan, frame }: CachedPrefix,
  job: SummaryJob,
): Promise<string | undefined> {
  const { runtime, model, signal } = task;
  const { view, budget, calibration, sizer, counted } = plan.survey;
  // A summary may stand only for what its writer has read as fully as the model did.
  const paired = new Set(view.pairs.map(({ resultAt }) => resultAt !== undefined && view.items[resultAt]));
  const read = asRead(view);
  const unseen = toSummarise(plan.removed).flatMap((item) => {
    const original = read(item);
    const isShown =
      item.message === item.stored || (original !== item.stored && textOf(original) === textOf(item.message));
    return isShown && (original.role !== "toolResult" || paired.has(item)) ? [] : original;
  });
  const originals = groupMessages(unseen, sizer.text, job.timeZone).flat();
  const instructions = [
    ...job.instructions,
    ...(view.recalled.length > 0 ? [SKIP_RECALLED] : []),
    ...(job.feedback ? [job.feedback] : []),
  ];
  const calendar = calendarOf(
    toSummarise(view.items).map(({ stored }) => stored),
    job.timeZone,
  );
  const content = appendedPrompt(originals, calendar, { tokens: job.maxTokens, instructions });
  const added = sizer.text(content);

  const wanted = Math.ceil(job.maxTokens * calibration.whole);
  const room = Math.floor(budget.window * 0.98 - sizeOfRequest(plan.survey) - added * calibration.whole);
  if (room < wanted) return undefined;
  const maxTokens = Math.min(room, wanted + MOST_ANSWER_SLACK, model.maxOutputTokens ?? Infinity);

  const ask: Entry = { type: "message", id: "", timestamp: "", message: { role: "user", content } };
  const outgoing = outgoingOf({ model, frame: sizer.frame(frame) }, buildView([...view.branch, ask]));
  const request = {
    model: model.id,
    ...wellFormed(frame),
    messages: outgoing.messages(),
    maxTokens,
    purpose: "summary" as const,
  };
  try {
    const timeoutMs = runtime.config.compaction.timeoutSeconds * 1000;
    const answer = answerOf(
      await withSignal(
        [signal],
        (deadline) =>
          llm({ ...request, ...(outgoing.dropsThinkingOfLoop() && { thinkingDropped: true }), signal: deadline }),
        timeoutMs,
      ),
    );
    const overflow = silentOverflowIn(answer, {
      window: budget.window,
      counted: counted() + added + tokensOf(plan.survey.media),
    });
    return overflow ? undefined : judgeSummary(answer, job.needsHeadings).text;
  } catch (error) {
    if (signal?.aborted || isTransientError(error)) throw error;
    return undefined;
  }
}
