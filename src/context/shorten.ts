import { bytesOf, isSlowToCount, textLengthOf } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import type { Pace } from "../shared/pacer.js";
import { applyChange, type Change } from "./edit.js";
import { tokensOf } from "./media-costs.js";
import { isUserInput, openRequestOf } from "./open-request.js";
import { essentialsOf, type Survey } from "./survey.js";
import type { Item, View } from "./view.js";

export interface Shortening {
  changes: Change[];
  /** The size of the request once they are made. */
  tokens: number;
}

const GAP = "\n[... the middle was left out to fit the context window ...]\n";
/** A result that takes more than this share of the threshold is oversized, once the model has read it. */
const OVERSIZED_SHARE = 0.2;
/** What is kept of something unread that could never fit. */
const UNREAD_SHARE = 0.4;
/** In the counter's tokens. Anything shorter says too little to be worth sending. */
const LEAST_USEFUL = 60;

/**
 * Shortens the oversized results that the model has read. An unread one, or an earlier user message that was refused,
 * is shortened only if it could not fit even with the history out of its way.
 */
export function shortenOversized(survey: Survey, pace: Pace): Promise<Shortening> {
  const { view, budget } = survey;
  const room = budget.limit - essentialsOf(survey).total;
  const oversized = budget.threshold * OVERSIZED_SHARE;
  const unread = unreadIn(view);
  const caps = view.items.flatMap((item): Array<[Item, number]> => {
    if (unread.has(item)) return survey.sizeOf(item) > room ? [[item, budget.threshold * UNREAD_SHARE]] : [];
    return item.message.role === "toolResult" && survey.sizeOf(item) > oversized ? [[item, oversized / 2]] : [];
  });
  return shorten(survey, caps, pace);
}

/** The results and user messages since the last answer, but for the open request. */
function unreadIn(view: View): Set<Item> {
  const lastAnswer = view.items.findLastIndex(({ message }) => message.role === "assistant");
  const open = openRequestOf(view);
  const since = view.items.slice(lastAnswer + 1);
  return new Set(since.filter((item) => item.message.role === "toolResult" || (isUserInput(item) && item !== open)));
}

/** Shortens the largest results and unread messages, and if need be the largest answers, until `target` is met. */
export async function shortenToFit(survey: Survey, target: number, pace: Pace): Promise<Shortening> {
  const least = LEAST_USEFUL * survey.calibration.whole;
  const unread = unreadIn(survey.view);
  const attempt = (roles: string[]): Promise<Shortening> => {
    const items = survey.view.items.filter((item) => unread.has(item) || roles.includes(item.message.role));
    const sizes = items.map((item) => textSizeOf(survey, item));
    const cap = Math.max(least, levelThatSaves(sizes, wholeEstimate(survey) - target));
    return shorten(
      survey,
      items.map((item) => [item, cap]),
      pace,
    );
  };
  const resultsOnly = await attempt(["toolResult"]);
  return resultsOnly.tokens <= target ? resultsOnly : attempt(["toolResult", "assistant"]);
}

/** After an edit the provider's last report no longer applies, so the request is judged by its count. */
function wholeEstimate({ calibration, counted, media }: Survey): number {
  return counted() * calibration.whole + calibration.overhead + tokensOf(media);
}

/** The highest cap on `sizes` that takes `saving` off their sum. */
function levelThatSaves(sizes: readonly number[], saving: number): number {
  const descending = sizes.toSorted((a, b) => b - a);
  let total = 0;
  for (const [index, size] of descending.entries()) {
    total += size;
    const level = Math.floor((total - saving) / (index + 1)) - 1;
    if (level >= (descending[index + 1] ?? 0)) return level;
  }
  return 0;
}

interface Cut {
  change: Change;
  saved: number;
}

async function shorten(survey: Survey, caps: Array<[item: Item, cap: number]>, pace: Pace): Promise<Shortening> {
  const cuts: Cut[] = [];
  for (const [item, cap] of caps) {
    const cut = await shortenItem(survey, item, cap, pace);
    if (cut) cuts.push(cut);
  }
  const tokens = cuts.length === 0 ? survey.tokens : wholeEstimate(survey) - sumOf(cuts, ({ saved }) => saved);
  return { changes: cuts.map(({ change }) => change), tokens };
}

/** Shortening does nothing for an image, so caps apply to the text beside it. */
function textSizeOf(survey: Survey, item: Item): number {
  return survey.sizeOf(item) - survey.mediaOf(item);
}

async function shortenItem(survey: Survey, item: Item, cap: number, pace: Pace): Promise<Cut | undefined> {
  const before = textSizeOf(survey, item);
  if (before <= cap) return undefined;
  const length = isSlowToCount(item.message) ? textLengthOf(item.message) : bytesOf(item.message);
  // Tokens are spread unevenly, so guess from the average and correct the guess by counting.
  for (let kept = (length * cap) / before; ; ) {
    const [head, tail] = [Math.floor(kept * 0.6), Math.floor(kept * 0.4)];
    const change: Change = { op: "shorten", id: item.entry.id, head, tail, gap: GAP };
    const message = applyChange(item.message, change);
    await survey.sizer.countAhead(message, survey.model.contextWindow, pace);
    const after = textSizeOf(survey, { ...item, message });
    if (after <= cap || head === 0) return after < before ? { change, saved: before - after } : undefined;
    kept *= Math.min(0.85, cap / after);
  }
}
