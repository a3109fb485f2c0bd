import type { Calibration } from "../budget/calibration.js";
import { mediaCount, mediaTokensOf } from "../budget/sizer.js";
import { isObject } from "../shared/json.js";
import { sumOf } from "../shared/numbers.js";
import type { MediaRecord } from "../transcript/entry.js";
import type { ModelMessage } from "../transcript/message.js";
import { pricesMedia, reportOf } from "./reports.js";
import type { Item, View } from "./view.js";

/** What the images and files of one message cost. */
export interface MediaCost {
  /** Of the entry that holds them. */
  id: string;
  /** Unset for those that the summary carries. */
  item?: Item;
  tokens: number;
  /** It comes from the usage of an answer. */
  isReported: boolean;
}

export interface MediaCostOptions {
  model: string;
  calibration(): Calibration;
  messageOf(item: Item): ModelMessage;
  /** By entry, what to take in place of an estimate. */
  assumed?: ReadonlyMap<string, number>;
}

/** The cost of each message's media: as this model reported it, or else as estimated. Oldest first. */
export function mediaCostsOf(view: View, options: MediaCostOptions): MediaCost[] {
  const { withMedia, summary, compaction, carried } = view;
  const carriers = withMedia.filter(({ message }) => mediaCount(message) > 0);
  if (carriers.length === 0 && !carried.attachments) return [];
  const { model, assumed } = options;
  const prices = pricesIn(view, options);
  const costOf = (id: string, message: ModelMessage, item?: Item): MediaCost => {
    const price = prices.get(id);
    const isIntact = item
      ? message === item.stored
      : mediaCount(message) === mediaCount({ role: "user", content: carried.attachments ?? [] });
    // What an edit has left of them costs its share.
    const estimate = price && isIntact ? price.estimate : mediaTokensOf(message, model);
    const tokens = price ? Math.ceil(estimate * price.rate) : estimate && (assumed?.get(id) ?? estimate);
    return { id, item, tokens, isReported: price !== undefined };
  };
  const costs = carriers.map((item) => costOf(item.entry.id, options.messageOf(item), item));
  if (summary && compaction && carried.attachments) costs.unshift(costOf(compaction.id, summary));
  return costs.filter(({ tokens }) => tokens > 0);
}

export const tokensOf = (costs: readonly MediaCost[]): number => sumOf(costs, ({ tokens }) => tokens);

interface Price {
  estimate: number;
  /** Reported tokens for each estimated one. */
  rate: number;
}

/** What a report has beyond the text is shared among the files that were new in its request. */
function pricesIn({ items, compaction, carried }: View, { model, calibration }: MediaCostOptions): Map<string, Price> {
  const prices = new Map<string, Price>();
  if (compaction && carried.measure?.model === model && carried.measure.media)
    prices.set(compaction.id, { estimate: carried.measure.media, rate: 1 });
  items.forEach((item, at) => {
    const request = item.entry.threadkeep?.request;
    const report = request?.media && reportOf(item, at, model);
    if (!report || !request.media || !isSound(request.media) || !pricesMedia(items, report)) return;
    const { known, counted, estimates } = request.media;
    const { added, whole, overhead } = calibration();
    const text = counted < request.counted ? counted * added : counted * whole + overhead;
    const rate = Math.max(1, report.prompt - known - text) / sumOf(Object.values(estimates), (tokens) => tokens);
    for (const [id, estimate] of Object.entries(estimates)) prices.set(id, { estimate, rate });
  });
  return prices;
}

/** A transcript may have been edited by hand. */
function isSound({ known, counted, estimates }: MediaRecord): boolean {
  const isPositive = (tokens: number): boolean => Number.isSafeInteger(tokens) && tokens > 0;
  return (
    Number.isFinite(known) &&
    Number.isFinite(counted) &&
    isObject(estimates) &&
    Object.values(estimates).every(isPositive)
  );
}

/** What to store with a request, for its report to show the cost of the `unreported` part's media. */
export function mediaRecordOf(unreported: readonly MediaCost[], known: number, counted: number): MediaRecord {
  const estimated = unreported.filter(({ isReported }) => !isReported);
  return {
    known: known + tokensOf(unreported) - tokensOf(estimated),
    counted,
    estimates: Object.fromEntries(estimated.map(({ id, tokens }) => [id, tokens])),
  };
}

/** Shares out `tokens` in proportion to these costs. */
export function sharedAmong(costs: readonly MediaCost[], tokens: number): Map<string, number> {
  const rate = tokens / tokensOf(costs);
  return new Map(costs.map((cost) => [cost.id, Math.max(1, Math.floor(cost.tokens * rate))]));
}
