import { pruningFor } from "../../config/model-defaults.js";
import type { Edit } from "../../context/edit.js";
import { CACHE_TTL, cacheTouchedAt } from "../../context/pruning/cache-clock.js";
import { planImageCleanup } from "../../context/pruning/image-cleanup.js";
import { planPruning } from "../../context/pruning/prune-results.js";
import type { Conversation } from "../state/conversation.js";
import { recordEdit, takeSurvey, type Workbench } from "./workbench.js";

/** A request that is never answered leaves nothing in the transcript, yet it may have renewed the cache. */
const lastBuiltAt = new WeakMap<Conversation, number>();

/** Cleans up old images and, if the provider's cache has expired, prunes old tool results. */
export async function prune(bench: Workbench): Promise<void> {
  const { runtime, access, model, signal } = bench;
  const conversation = await access.current(signal);
  const settings = pruningFor(runtime.config, model);
  const now = runtime.now();
  const isExpired = (time: number | undefined): boolean => time === undefined || now - time >= settings.ttl;
  const isDue =
    settings.mode === "cache-ttl" &&
    isExpired(lastBuiltAt.get(conversation)) &&
    isExpired(cacheTouchedAt(conversation.view.branch));

  await carryOut(bench, { reason: "image-cleanup", changes: planImageCleanup(conversation.view) });
  if (isDue) {
    const survey = await takeSurvey(bench);
    await carryOut(bench, { reason: CACHE_TTL, changes: planPruning(survey, survey.budget.window, settings) });
  }
  lastBuiltAt.set(conversation, now);
}

async function carryOut(bench: Workbench, edit: Edit): Promise<void> {
  const { reason, changes } = edit;
  if (changes.length === 0) return;
  const { tokens: tokensBefore } = await takeSurvey(bench);
  await recordEdit(bench, edit);
  const { tokens: tokensAfter } = await takeSurvey(bench);
  const { key } = bench.access;
  bench.runtime.events.emit("prune", { key, reason, changed: changes.length, tokensBefore, tokensAfter });
}
