import { allPins, identityOf, type Pin, pinDraft, unpinDraft } from "../../context/pins.js";
import { pinTokens } from "../../context/survey.js";
import { ThreadkeepError } from "../../shared/error.js";
import { type Scope, surveyOf } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { benchAtRest } from "./bench-at-rest.js";

/** Pinning what is pinned already writes nothing, so a host can state its task's state at every step. */
export async function setPin(runtime: Runtime, scope: Scope, pin: Pin): Promise<void> {
  await scope.access.append((conversation) => {
    const pins = allPins(conversation.view.pins);
    const others = pins.filter((other) => identityOf(other) !== identityOf(pin));
    if (pins.some((other) => identityOf(other) === identityOf(pin) && other.text === pin.text)) return [];
    const survey = surveyOf(benchAtRest(runtime, scope, conversation), conversation);
    const { budget } = survey;
    const tokens = pinTokens(survey, [...others, pin]);
    if (tokens < budget.limit) return [pinDraft(pin)];
    throw new ThreadkeepError(
      "LIMIT_EXCEEDED",
      `The pins would take about ${tokens} tokens, and a request has room for ${budget.limit}. Shorten this one, or unpin others.`,
    );
  }, scope.signal);
}

export async function removePin({ access, signal }: Scope, nameOrText: string): Promise<boolean> {
  const removed = await access.append(
    ({ view }) =>
      allPins(view.pins)
        .filter(({ name, text }) => (name ?? text) === nameOrText)
        .map(unpinDraft),
    signal,
  );
  return removed.length > 0;
}
