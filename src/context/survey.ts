import type { Budget } from "../budget/budget.js";
import type { ModelSpec } from "../budget/model.js";
import { mediaTokensOf, type Sizer } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import type { Measure } from "./measure.js";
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
      : Math.ceil(sizer.text(open ?? "") * calibration.whole) +
        (open !== undefined && view.summary ? mediaTokensOf(view.summary) : 0);
  const pins = pinTokens(survey, allPins(view.pins));
  return { frame, pins, request, total: frame + pins + request };
}

export function pinTokens({ sizer, calibration }: Survey, pins: readonly Pin[]): number {
  return Math.ceil(sumOf(pins, (pin) => sizer.text(pinText(pin)) + 2) * calibration.whole);
}
