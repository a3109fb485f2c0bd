import type { Prices } from "../config/config.js";
import { sumOf } from "../shared/numbers.js";
import { isBoundary } from "../transcript/entry.js";
import { isFinalAnswer } from "../transcript/message.js";
import { editOf } from "./edit.js";
import { countBlock, type Shown } from "./recalled.js";
import type { Survey } from "./survey.js";
import type { PlacedBlock } from "./view.js";

/** How many more requests a conversation is expected to make before its cache is lost anyway. */
const REQUESTS_AHEAD = 8;

export interface CacheState {
  prices: Prices;
  isCold: boolean;
  /** The first item that any edit takes out of the cache, as where thinking is bound to the prefix. */
  lostFrom: number;
}

/** A block's share of a request, in the model's tokens. */
export const sizeOfBlock = ({ sizer, calibration }: Survey, shown: Shown): number =>
  Math.ceil(countBlock(shown, sizer) * calibration.whole);

/** The blocks that cost less to keep than the cache that would be lost with them. Those behind one that goes, go too. */
export function worthKeeping(survey: Survey, { prices, isCold, lostFrom }: CacheState): Shown[] {
  const { items, recalled } = survey.view;
  const cached = isCold ? 0 : cachedItems(survey, lostFrom);
  let best = { gain: 0, from: recalled.length };
  let saved = 0;
  let lost = 0;
  let end = cached;
  for (let from = recalled.length - 1; from >= 0; from--) {
    const shown = recalled[from] as PlacedBlock;
    const at = items.findLastIndex(({ index }) => index === shown.inFrontOf);
    const firstUse = at < cached ? prices.cacheRead : prices.cacheWrite;
    saved += sizeOfBlock(survey, shown) * (firstUse + prices.cacheRead * (REQUESTS_AHEAD - 1));
    const start = Math.min(at, lostFrom, end);
    lost += sumOf(items.slice(start, end), survey.sizeOf) * (prices.cacheWrite - prices.cacheRead);
    end = start;
    if (saved - lost > best.gain) best = { gain: saved - lost, from };
  }
  return recalled.slice(0, best.from);
}

/** The blocks of finished turns whose place in the cache an edit or a compaction has just lost. */
export function freeToRemove(survey: Survey): Shown[] {
  const { items, recalled } = survey.view;
  const cached = cachedItems(survey, Infinity);
  const lastAnswer = items.findLastIndex(({ stored }) => isFinalAnswer(stored));
  const uncached = new Set(items.slice(cached, Math.max(0, lastAnswer)).map(({ index }) => index));
  return recalled.filter(({ inFrontOf }) => uncached.has(inFrontOf));
}

/** How many items the next request would have in common with the last one. */
function cachedItems({ view: { items, branch, edits }, model }: Survey, lostFrom: number): number {
  const answer = items.findLastIndex(({ entry }) => entry.threadkeep?.request);
  const last = items[answer];
  if (last?.entry.threadkeep?.request?.model !== model.id) return 0;
  const since = branch.slice(last.follows + 1);
  if (since.some(isBoundary)) return 0;
  if ((edits.at(-1) ?? -1) <= last.follows) return answer;
  const changed = new Set(since.flatMap((entry) => editOf(entry)?.changes.map(({ id }) => id) ?? []));
  const first = items.findIndex(({ entry }) => changed.has(entry.id));
  return Math.min(answer, lostFrom, first < 0 ? Infinity : first);
}
