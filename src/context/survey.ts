import type { Budget } from "../budget/budget.js";
import type { ModelSpec } from "../budget/model.js";
import type { Sizer } from "../budget/sizer.js";
import { memoByIdentity } from "../shared/memo.js";
import { sumOf } from "../shared/numbers.js";
import { wasInterrupted } from "../transcript/message.js";
import type { Measure } from "./measure.js";
import { type MediaCost, sharedAmong, tokensOf } from "./media-costs.js";
import { openRequestOf } from "./open-request.js";
import { allPins, type Pin, pinText } from "./pins.js";
import type { View } from "./view.js";

/** A view, measured against one model's budget: all that a plan to make room needs to know. */
export interface Survey extends Measure {
  view: View;
  model: ModelSpec;
  budget: Budget;
  sizer: Sizer;
}

/** What no edit or summary may shrink, in the model's tokens. */
export interface Essentials {
  frame: number;
  pins: number;
  request: number;
  total: number;
}

export function essentialsOf(survey: Survey): Essentials {
  const { view, calibration, sizer } = survey;
  const open = openRequestOf(view);
  const frame = Math.ceil(survey.frame * calibration.whole + calibration.overhead);
  const request =
    typeof open === "object"
      ? survey.sizeOf(open)
      : Math.ceil(sizer.text(open ?? "") * calibration.whole) + (open === undefined ? 0 : survey.mediaOf());
  const pins = pinTokens(survey, allPins(view.pins));
  return { frame, pins, request, total: frame + pins + request };
}

/** Above this share of the room, files leave none for a summary. */
const FULL = 0.9;

/**
 * Lower costs for files that the model has yet to see, if their estimates alone would keep them from it.
 * They are given half of the room, and the provider says whether they fit.
 */
export function benefitOfDoubt(survey: Survey): Map<string, number> | undefined {
  const { view, media, budget } = survey;
  if (media.every(({ isReported }) => isReported)) return undefined;
  const open = openRequestOf(view);
  const seen =
    view.items.findLast(({ message }) => message.role === "assistant" && !wasInterrupted(message))?.follows ?? -1;
  const isOpen = ({ item }: MediaCost): boolean => (item ? item === open : typeof open === "string");
  const guessed = media.filter((cost) => !cost.isReported && (isOpen(cost) || (cost.item && cost.item.index > seen)));
  if (guessed.length === 0) return undefined;
  const room = budget.limit - essentialsOf(survey).total + tokensOf(guessed.filter(isOpen));
  return tokensOf(guessed) > room * FULL ? sharedAmong(guessed, room / 2) : undefined;
}

/** A pin's size in the counter's tokens. */
export const pinCounterOf: (sizer: Sizer) => (pin: Pin) => number = memoByIdentity((sizer: Sizer) =>
  memoByIdentity((pin: Pin) => sizer.text(pinText(pin)) + 2),
);

export function pinTokens({ sizer, calibration }: Survey, pins: readonly Pin[]): number {
  return Math.ceil(sumOf(pins, pinCounterOf(sizer)) * calibration.whole);
}
