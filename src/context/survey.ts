import type { Budget } from "../budget/budget.js";
import type { Measure } from "../budget/measure.js";
import type { ModelSpec } from "../budget/model.js";
import type { Sizer } from "../budget/sizer.js";
import { openRequestOf } from "./open-request.js";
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
  request: number;
  total: number;
}

export function essentialsOf(survey: Survey): Essentials {
  const { view, calibration, sizer } = survey;
  const open = openRequestOf(view);
  const frame = Math.ceil(survey.frame * calibration.whole + calibration.overhead);
  const request =
    typeof open === "object" ? survey.sizeOf(open) : Math.ceil(sizer.text(open ?? "") * calibration.whole);
  return { frame, request, total: frame + request };
}
