import { planEarlyCompaction } from "../../compaction/economy-plan.js";
import { headStartAt } from "../../compaction/head-start.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { pricesFor, pruningFor } from "../../config/model-defaults.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { hasReasoning } from "../../context/hygiene/thinking.js";
import { CACHE_TTL, cacheTouchedAt } from "../../context/pruning/cache-clock.js";
import type { Terms } from "../../context/pruning/economy-account.js";
import { planClearing } from "../../context/pruning/economy-clearing.js";
import { planImageCleanup } from "../../context/pruning/image-cleanup.js";
import { planPruning } from "../../context/pruning/prune-results.js";
import type { Survey } from "../../context/survey.js";
import { buildView, type View } from "../../context/view.js";
import { withRecallHints } from "../../recall/hints.js";
import type { Entry } from "../../transcript/entry.js";
import type { Tool } from "../../transcript/llm.js";
import { compactEarly } from "../compact/background.js";
import { reasonToSkip } from "../compact/memory-flush.js";
import type { Conversation } from "../state/conversation.js";
import { outgoingOf, recordEdit, surveyOf, takeSurvey, type Workbench } from "./workbench.js";

/** Cleans up old images and prunes as the mode says. In `economy` it may also start a compaction. */
export async function prune(bench: Workbench): Promise<void> {
  const conversation = await bench.access.current(bench.signal);
  const { edits, terms } = duePruning(bench, conversation);
  for (const edit of edits) await recordPruning(bench, edit);
  if (terms && !conversation.compaction.isRunning) await compactIfItPays(bench, terms);
  conversation.lastRequestAt = bench.runtime.now();
}

/** For a retry, which may see new turns: what is old at an answered request is never searched again. */
export async function pruneImages(bench: Workbench): Promise<void> {
  const edit = imageCleanupOf((await bench.access.current(bench.signal)).view);
  if (edit.changes.length > 0) await recordPruning(bench, edit);
}

const imageCleanupOf = (view: View): Edit => ({ reason: "image-cleanup", changes: planImageCleanup(view) });

async function recordPruning(bench: Workbench, edit: Edit): Promise<void> {
  const { tokens: tokensBefore } = await takeSurvey(bench);
  await recordEdit(bench, edit);
  const { tokens: tokensAfter } = await takeSurvey(bench);
  const event = { key: bench.access.key, reason: edit.reason, changed: edit.changes.length, tokensBefore, tokensAfter };
  bench.runtime.events.emit("prune", event);
}

interface DuePruning {
  edits: Edit[];
  view: View;
  /** Only in `economy`. */
  terms?: Terms;
}

/** The edits that the next request would record, and the view that they would leave. */
export function duePruning(
  bench: Workbench,
  conversation: Conversation,
  tools: Tool[] | undefined = conversation.lastFrame?.tools,
): DuePruning {
  const { runtime, model } = bench;
  const settings = pruningFor(runtime.config, model);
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

  add(imageCleanupOf(due.view));
  if (settings.mode === "cache-ttl" && isCold) {
    const survey = surveyOf(bench, due);
    add({ reason: CACHE_TTL, changes: planPruning(survey, survey.budget.window, settings) });
  } else if (settings.mode === "economy") {
    const survey = surveyOf(bench, due);
    const isFull = survey.tokens > headStartAt(survey);
    due.terms = { settings, prices: pricesFor(runtime.config, model), isCold };
    add(planClearing(survey, { ...due.terms, isFull, lostFrom: lostByAnyEdit(bench, due.view) }));
  }
  return due;
}

function hasCacheExpired({ lastRequestAt, view }: Conversation, now: number, ttl: number): boolean {
  const isExpired = (time: number | undefined): boolean => time === undefined || now - time >= ttl;
  return isExpired(lastRequestAt) && isExpired(cacheTouchedAt(view.branch));
}

/** Where a provider binds thinking to the prefix, an edit takes all earlier thinking out of the request too. */
function lostByAnyEdit(bench: Workbench, view: View): number {
  if (!hygieneRulesFor(bench.model).thinkingBindsPrefix) return Infinity;
  const outgoing = outgoingOf(bench, view);
  const first = view.items.findIndex((item) => hasReasoning(outgoing.messageOf(item)));
  return first < 0 ? Infinity : first;
}

async function compactIfItPays(bench: Workbench, terms: Terms): Promise<void> {
  const { config } = bench.runtime;
  const { mode, qualityGuard } = config.compaction;
  const retries = mode === "safeguard" && qualityGuard.enabled ? qualityGuard.maxRetries : 0;
  const all = {
    ...terms,
    summaryCalls: 1 + retries,
    flushes: !reasonToSkip(bench.runtime),
  };
  const plan = (survey: Survey): CompactionPlan | undefined => planEarlyCompaction(survey, all);
  if (plan(await takeSurvey(bench))) await compactEarly(bench, plan);
}
