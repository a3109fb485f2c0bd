import { memoByIdentity } from "../../shared/memo.js";
import { sumOf } from "../../shared/numbers.js";
import type { ModelMessage } from "../../transcript/message.js";
import { applyChange, type Change, type Edit, editOf } from "../edit.js";
import type { Survey } from "../survey.js";
import { allowance, ECONOMY, type Terms, timesSent } from "./economy-account.js";
import { prunablePairs, recentFrom } from "./prunable.js";

/** Paths, queries and most commands are shorter than `longest`, and the head says what a longer text was. */
const ARGUMENTS = { longest: 200, head: 60, text: "… [Old argument cleared]" };
/** A placeholder may yet be given a note on how to recall the original. */
const LEAST_SAVING = 30;
const LEAST_BATCH = 500;
/** A batch that puts a compaction off has to free this share of the request, or the next step would need another. */
const WORTHWHILE = 0.2;
/** Each batch writes the recent answers again. Above this share of the threshold, ordinary compaction is cheaper. */
const MOST_RECENT = 0.15;

interface Clearing {
  change: Change;
  saving: number;
}

export interface ClearingTerms extends Terms {
  /** Without an edit a compaction is about to begin, and that loses the cache too. */
  isFull: boolean;
  /** Any edit changes the request from this item on, as where it takes earlier thinking with it. */
  lostFrom: number;
}

/**
 * Clears old results and bulky arguments from some point on, once the reads paid for them since they became old
 * outweigh writing the rest of the request again. That is the batch size with the least cost for each step.
 */
export function planClearing(survey: Survey, terms: ClearingTerms): Edit | undefined {
  const { prices, settings, isCold, isFull, lostFrom } = terms;
  const { items } = survey.view;
  const clearings = clearingsIn(survey, terms);
  const total = sumOf([...clearings.values()], ({ saving }) => saving);
  if (total < LEAST_BATCH) return undefined;
  const batch = (from: number, trade: Edit["trade"]): Edit => {
    const changes = items.flatMap((_, at) => (at >= from && clearings.get(at)?.change) || []);
    return { reason: ECONOMY, changes, trade };
  };
  if (isCold) return batch(0, { cost: 0, saving: total });
  const recent = items.slice(recentFrom(survey.view, settings.keepLastAssistants));
  if (sumOf(recent, survey.sizeOf) > survey.budget.threshold * MOST_RECENT) return undefined;
  if (isFull && total >= survey.tokens * WORTHWHILE) return batch(0, { cost: 0, saving: total });

  const sent = timesSent(survey);
  // What no request has carried yet is written in any case.
  const cached = items.map((item, at) => (sent[at] ? survey.sizeOf(item) : 0));
  const most = allowance(survey, prices);
  const alwaysLost = sumOf(cached.slice(lostFrom), (tokens) => tokens);
  let best: { from: number; gain: number; cost: number; saving: number } | undefined;
  let [lost, saving, rent] = [0, 0, 0];
  for (let at = items.length - 1; at >= 0; at--) {
    lost += cached[at] ?? 0;
    const own = clearings.get(at)?.saving;
    if (!own) continue;
    saving += own;
    rent += own * prices.cacheRead * Math.max(0, (sent[at] ?? 0) - settings.keepLastAssistants);
    const cost = Math.round((Math.max(lost, alwaysLost) - saving) * (prices.cacheWrite - prices.cacheRead));
    const isAffordable = cost - saving * prices.cacheRead <= most;
    if (saving >= LEAST_BATCH && isAffordable && rent - cost > (best?.gain ?? 0))
      best = { from: at, gain: rent - cost, cost, saving };
  }
  return best && batch(best.from, { cost: best.cost, saving: best.saving });
}

/** What could be cleared, by index in the view's items. */
function clearingsIn({ view, sizeOf }: Survey, { settings }: Terms): Map<number, Clearing> {
  const done = new Set<string>();
  for (const entry of view.branch)
    for (const { op, id } of editOf(entry)?.changes ?? []) if (op === "clear" || op === "clearArguments") done.add(id);

  const changes = new Map<number, Change>();
  for (const { call, callAt, resultAt = -1 } of prunablePairs(view, settings)) {
    const [asking, result] = [view.items[callAt]?.entry.id, view.items[resultAt]?.entry.id];
    if (result && !done.has(result))
      changes.set(resultAt, { op: "clear", id: result, text: settings.hardClear.placeholder });
    if (!asking || done.has(asking)) continue;
    const begun = changes.get(callAt);
    if (begun?.op === "clearArguments") begun.calls.push(call.id);
    else changes.set(callAt, { op: "clearArguments", id: asking, calls: [call.id], ...ARGUMENTS });
  }

  const clearings = new Map<number, Clearing>();
  for (const [at, change] of changes) {
    const item = view.items[at];
    const saving = item ? sizeOf(item) - sizeOf({ ...item, message: tried(item.message, change) }) : 0;
    if (saving >= LEAST_SAVING) clearings.set(at, { change, saving });
  }
  return clearings;
}

const trialsOf = memoByIdentity((_: ModelMessage) => new Map<string, ModelMessage>());

/** The same object at every step, so that a message is counted once however long it waits for its batch. */
function tried(message: ModelMessage, change: Change): ModelMessage {
  const key = JSON.stringify(change);
  const changed = trialsOf(message).get(key) ?? applyChange(message, change);
  trialsOf(message).set(key, changed);
  return changed;
}
