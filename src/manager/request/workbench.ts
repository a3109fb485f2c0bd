import type { Observation } from "../../budget/calibration.js";
import { measure } from "../../budget/measure.js";
import type { ModelSpec } from "../../budget/model.js";
import type { FrameSize } from "../../budget/sizer.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { Outgoing } from "../../context/hygiene/outgoing.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import type { Survey } from "../../context/survey.js";
import type { View } from "../../context/view.js";
import { withRecallHints } from "../../recall/hints.js";
import type { Runtime } from "../runtime.js";
import type { Access } from "../state/access.js";
import type { Conversation } from "../state/conversation.js";

/** All that is fixed while one request is being built. */
export interface Workbench {
  runtime: Runtime;
  access: Access;
  model: ModelSpec;
  /** Unset, the system prompt and tools are taken to be those of the last request. */
  frame?: FrameSize;
  refusal?: Observation;
  signal: AbortSignal | undefined;
}

/** What one call of a session's method works with. */
export type Scope = Pick<Workbench, "access" | "signal">;

export function outgoingOf({ model, frame }: Pick<Workbench, "model" | "frame">, view: View): Outgoing {
  return new Outgoing(view, hygieneRulesFor(model), frame?.hash);
}

/** Measures the conversation as it is in memory. */
export function surveyOf({ runtime, model, frame, refusal }: Workbench, { view }: Pick<Conversation, "view">): Survey {
  const { sizer, models } = runtime;
  const hearsay = models.calibrations.get(model.id);
  const measured = measure(view, {
    model: model.id,
    sizer,
    outgoing: outgoingOf({ model, frame }, view),
    frame,
    hearsay,
    refusal,
  });
  return Object.assign(measured, { view, model, budget: models.budgetOf(model), sizer });
}

export async function takeSurvey(bench: Workbench): Promise<Survey> {
  return surveyOf(bench, await bench.access.current(bench.signal));
}

export async function recordEdit({ access, signal }: Workbench, edit: Edit): Promise<void> {
  await access.append(({ lastFrame }) => [editDraft(withRecallHints(edit, lastFrame?.tools))], signal);
}
