import { pricesFor, pruningFor } from "../../budget/model-defaults.js";
import { planEarlyCompaction } from "../../compaction/economy-plan.js";
import { headStartAt } from "../../compaction/head-start.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { hasReasoning } from "../../context/hygiene/thinking.js";
import { CACHE_TTL, cacheTouchedAt, longestPauseSurvived, statedCacheLife } from "../../context/pruning/cache-clock.js";
import type { Terms } from "../../context/pruning/economy-account.js";
import { planClearing } from "../../context/pruning/economy-clearing.js";
import { planImageCleanup } from "../../context/pruning/image-cleanup.js";
import { planPruning } from "../../context/pruning/prune-results.js";
import type { CacheState } from "../../context/recalled-upkeep.js";
import { isClearedByServer, latestReports } from "../../context/reports.js";
import type { Survey } from "../../context/survey.js";
import { buildView, type Item, type View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { withRecallHints } from "../../recall/hints.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { Entry } from "../../transcript/entry.js";
import type { Tool } from "../../transcript/llm.js";
import { compactEarly } from "../compact/background.js";
import { reasonToSkip } from "../compact/memory-flush.js";
import { isWellBelow } from "../core/glance.js";
import { outgoingOf, recordEdit, surveyOf, type Task, takeSurvey } from "../core/task.js";

/** Cleans up old images and prunes as the mode says. In `economy` it may also start a compaction. */
export async function prune(task: Task): Promise<void> {
  const conversation = await task.handle.current(task.signal);
  const { edits, terms } = duePruning(task, conversation);
  for (const edit of edits) await recordPruning(task, edit);
  if (terms && !conversation.compaction.isRunning) await compactIfItPays(task, terms);
  conversation.lastRequestAt = task.runtime.now();
}

/** For a retry, which may see new turns: what is old at an answered request is never searched again. */
export async function pruneImages(task: Task): Promise<void> {
  const edit = imageCleanupOf(task, (await task.handle.current(task.signal)).view);
  if (edit.changes.length > 0) await recordPruning(task, edit);
}

/** In a host's own chat, people go on asking about a picture that they can still see. */
function imageCleanupOf({ handle }: Task, view: View): Edit {
  const changes = planImageCleanup(view, parseSessionKey(handle.key).kind === "chat");
  return { reason: "image-cleanup", changes };
}

async function recordPruning(task: Task, edit: Edit): Promise<void> {
  const { tokens: tokensBefore } = await takeSurvey(task);
  await recordEdit(task, edit);
  const { tokens: tokensAfter } = await takeSurvey(task);
  const event = { key: task.handle.key, reason: edit.reason, changed: edit.changes.length, tokensBefore, tokensAfter };
  task.runtime.events.emit("prune", event);
}

interface DuePruning {
  edits: Edit[];
  view: View;
  /** Only in `economy`. */
  terms?: Terms;
}

/** The edits that the next request would record, and the view that they would leave. */
export function duePruning(
  task: Task,
  conversation: Conversation,
  tools: Tool[] | undefined = conversation.lastFrame?.tools,
): DuePruning {
  const { runtime, model } = task;
  const settings = pruningFor(runtime.config, model, statedCacheLife(conversation.view, model.id));
  const isCold = settings.mode !== "off" && hasCacheExpired(conversation, runtime.now(), settings.ttl);
  const due: DuePruning = { edits: [], view: conversation.view };
  const add = (edit: Edit | undefined): void => {
    if (!edit?.changes.length) return;
    due.edits.push(edit);
    due.view = buildView([
      ...due.view.branch,
      { id: "", timestamp: "", ...editDraft(withRecallHints(edit, tools)) } as Entry,
    ]);
  };

  add(imageCleanupOf(task, due.view));
  if (settings.mode === "cache-ttl" && isCold && !isWellBelow(task, due, settings.softTrimRatio)) {
    const survey = surveyOfSent(task, due.view);
    const planned = planPruning(survey, survey.budget.window, settings);
    const unsent = unsentIn(task, due.view);
    add({ reason: CACHE_TTL, changes: planned.filter(({ id }) => !unsent.has(id)) });
  } else if (settings.mode === "economy") {
    const survey = surveyOfSent(task, due.view);
    // Nothing is paid for what the provider clears, and it does not say which results those are.
    if (isClearedByServer(survey.view, latestReports(survey.view.items, model.id).at(-1))) return due;
    const isFull = survey.tokens > headStartAt(survey);
    const prices = pricesFor(runtime.config, model, settings.ttl);
    due.terms = { settings, prices, isCold: isCold && !mayHaveOutlived(task, conversation, settings.ttl) };
    add(planClearing(survey, { ...due.terms, isFull, lostFrom: lostByAnyEdit(task, due.view) }));
  }
  return due;
}

/** The ids of the entries that a provider's compaction stands in for. */
function unsentIn(task: Task, view: View): Set<string> {
  const outgoing = outgoingOf(task, view);
  if (!outgoing.isCompacted) return new Set();
  const sent = new Set(outgoing.sentView().items.map(({ entry }) => entry.id));
  return new Set(view.items.flatMap(({ entry }) => (sent.has(entry.id) ? [] : entry.id)));
}

/** A survey in which those entries cost nothing, so that nothing is saved by editing them. */
function surveyOfSent(task: Task, view: View): Survey {
  const survey = surveyOf(task, { view });
  const { sizeOf } = survey;
  const unsent = unsentIn(task, view);
  return Object.assign(survey, { sizeOf: (item: Item) => (unsent.has(item.entry.id) ? 0 : sizeOf(item)) });
}

function hasCacheExpired(
  { lastRequestAt, view }: Pick<Conversation, "lastRequestAt" | "view">,
  now: number,
  ttl: number,
): boolean {
  const isExpired = (time: number | undefined): boolean => time === undefined || now - time >= ttl;
  return isExpired(lastRequestAt) && isExpired(cacheTouchedAt(view.branch));
}

/** What an edit would cost now. `lastRequestAt` is the time of the request before the one that is being built. */
export function cacheStateOf(task: Task, view: View, lastRequestAt: number | undefined): CacheState {
  const { runtime, model } = task;
  const { ttl } = pruningFor(runtime.config, model, statedCacheLife(view, model.id));
  return {
    prices: pricesFor(runtime.config, model, ttl),
    isCold: hasCacheExpired({ lastRequestAt, view }, runtime.now(), ttl),
    lostFrom: lostByAnyEdit(task, view),
  };
}

/** Many providers keep a prompt for longer than they promise. One that has been seen to is not taken at its word. */
function mayHaveOutlived({ runtime, model }: Task, conversation: Conversation, ttl: number): boolean {
  const survived = longestPauseSurvived(conversation.view, model.id);
  return survived >= ttl && !hasCacheExpired(conversation, runtime.now(), 2 * survived);
}

/** Where a provider binds thinking to the prefix, an edit takes all earlier thinking out of the request too. */
function lostByAnyEdit(task: Task, view: View): number {
  if (!hygieneRulesFor(task.model).thinkingBindsPrefix) return Infinity;
  const outgoing = outgoingOf(task, view);
  const first = view.items.findIndex((item) => hasReasoning(outgoing.messageOf(item)));
  return first < 0 ? Infinity : first;
}

async function compactIfItPays(task: Task, terms: Terms): Promise<void> {
  const { config } = task.runtime;
  const { mode, qualityGuard } = config.compaction;
  const retries = mode === "safeguard" && qualityGuard.enabled ? qualityGuard.maxRetries : 0;
  const all = {
    ...terms,
    summaryCalls: 1 + retries,
    flushes: !reasonToSkip(task.runtime),
  };
  const plan = (survey: Survey): CompactionPlan | undefined =>
    // Our summary would take the place of the provider's, and pay to read all that it stands for.
    outgoingOf(task, survey.view).isCompacted ? undefined : planEarlyCompaction(survey, all);
  if (plan(await takeSurvey(task))) await compactEarly(task, plan);
}
