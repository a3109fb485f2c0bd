import { pruningFor } from "../../config/model-defaults.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { CACHE_TTL, cacheTouchedAt } from "../../context/pruning/cache-clock.js";
import { planImageCleanup } from "../../context/pruning/image-cleanup.js";
import { planPruning } from "../../context/pruning/prune-results.js";
import { buildView, type View } from "../../context/view.js";
import type { Entry } from "../../transcript/entry.js";
import type { Conversation } from "../state/conversation.js";
import { recordEdit, surveyOf, takeSurvey, type Workbench } from "./workbench.js";

/** Cleans up old images and, if the provider's cache has expired, prunes old tool results. */
export async function prune(bench: Workbench): Promise<void> {
  const conversation = await bench.access.current(bench.signal);
  for (const edit of duePruning(bench, conversation).edits) {
    const { tokens: tokensBefore } = await takeSurvey(bench);
    await recordEdit(bench, edit);
    const { tokens: tokensAfter } = await takeSurvey(bench);
    const event = {
      key: conversation.key,
      reason: edit.reason,
      changed: edit.changes.length,
      tokensBefore,
      tokensAfter,
    };
    bench.runtime.events.emit("prune", event);
  }
  conversation.lastRequestAt = bench.runtime.now();
}

/** The edits that the next request would record, and the view that they would leave. */
export function duePruning(bench: Workbench, conversation: Conversation): { edits: Edit[]; view: View } {
  const settings = pruningFor(bench.runtime.config, bench.model);
  const now = bench.runtime.now();
  const isExpired = (time: number | undefined): boolean => time === undefined || now - time >= settings.ttl;
  const due = { edits: [] as Edit[], view: conversation.view };
  const add = (edit: Edit): void => {
    if (edit.changes.length === 0) return;
    due.edits.push(edit);
    due.view = buildView([...due.view.branch, { id: "", timestamp: "", ...editDraft(edit) } as Entry]);
  };

  add({ reason: "image-cleanup", changes: planImageCleanup(due.view) });
  if (
    settings.mode === "cache-ttl" &&
    isExpired(conversation.lastRequestAt) &&
    isExpired(cacheTouchedAt(conversation.view.branch))
  ) {
    const survey = surveyOf(bench, due);
    add({ reason: CACHE_TTL, changes: planPruning(survey, survey.budget.window, settings) });
  }
  return due;
}
