import { sumOf } from "../../shared/numbers.js";
import type { Edit } from "../edit.js";
import type { Survey } from "../survey.js";
import { clearingsIn } from "./clearings.js";
import { allowance, ECONOMY, type Terms, timesSent } from "./economy-account.js";
import type { Redact } from "./names.js";
import { recentFrom } from "./prunable.js";

const LEAST_BATCH = 500;
/** A batch that puts a compaction off has to free this share of the request, or the next step would need another. */
const WORTHWHILE = 0.2;
/** Each batch writes the recent answers again. Above this share of the threshold, ordinary compaction is cheaper. */
const MOST_RECENT = 0.15;
/** Under this threshold a compaction is never far off, and its summariser pays in full for each text that was cleared. */
const LEAST_THRESHOLD = 32_000;

export interface ClearingTerms extends Terms {
  /** Without an edit a compaction is about to begin, and that loses the cache too. */
  isFull: boolean;
  /** Any edit changes the request from this item on, as where it takes earlier thinking with it. */
  lostFrom: number;
  redact: Redact;
}

/**
 * Clears old results and bulky arguments from some point on, once the reads paid for them since they became old
 * outweigh writing the rest of the request again. That is the batch size with the least cost for each step.
 */
export function planClearing(survey: Survey, terms: ClearingTerms): Edit | undefined {
  const { prices, settings, isCold, isFull, lostFrom } = terms;
  const { items } = survey.view;
  const clearings = clearingsIn(survey, settings, terms.redact);
  const total = sumOf([...clearings.values()], ({ saving }) => saving);
  if (total < LEAST_BATCH) return undefined;
  const batch = (from: number, trade: Edit["trade"]): Edit => {
    const changes = items.flatMap((_, at) => (at >= from && clearings.get(at)?.change) || []);
    return { reason: ECONOMY, changes, trade };
  };
  // What is cleared now is not written either, which is a gain.
  if (isCold) return batch(0, { cost: -Math.round(total * (prices.cacheWrite - prices.cacheRead)), saving: total });
  if (survey.budget.threshold < LEAST_THRESHOLD) return undefined;
  const recent = items.slice(recentFrom(survey.view, settings.keepLastAssistants));
  if (sumOf(recent, survey.sizeOf) > survey.budget.threshold * MOST_RECENT) return undefined;
  // The compaction may never have been reached, so this too is a risk.
  if (isFull && settings.stake !== 0 && total >= survey.tokens * WORTHWHILE)
    return batch(0, { cost: 0, saving: total });

  const sent = timesSent(survey);
  // What no request has carried yet is written in any case.
  const cached = items.map((item, at) => (sent[at] ? survey.sizeOf(item) : 0));
  const most = allowance(survey, terms);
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
