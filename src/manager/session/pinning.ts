import { allPins, identityOf, type Pin, pinDraft, unpinDraft } from "../../context/pins.js";
import { pinTokens } from "../../context/survey.js";
import { ThreadkeepError } from "../../shared/error.js";
import { surveyOf, type Task } from "../core/task.js";
import { wouldDropPin } from "../lifecycle/expiry.js";

/** Pinning what is pinned already writes nothing, so a host can state its task's state at every step. */
export async function setPin(task: Task, pin: Pin): Promise<void> {
  await task.handle.append((conversation) => {
    const pins = allPins(conversation.view.pins);
    const others = pins.filter((other) => identityOf(other) !== identityOf(pin));
    const isPinned = pins.some((other) => identityOf(other) === identityOf(pin) && other.text === pin.text);
    if (isPinned && !wouldDropPin(task.runtime, conversation, pin)) return [];
    const survey = surveyOf(task, conversation);
    const { budget } = survey;
    const tokens = pinTokens(survey, [...others, pin]);
    if (tokens < budget.limit) return [pinDraft(pin)];
    throw new ThreadkeepError(
      "LIMIT_EXCEEDED",
      `The pins would take about ${tokens} tokens, and a request has room for ${budget.limit}. Shorten this one, or unpin others.`,
    );
  }, task.signal);
}

export async function removePin({ handle, signal }: Task, nameOrText: string): Promise<boolean> {
  const removed = await handle.append(
    ({ view }) =>
      allPins(view.pins)
        .filter(({ name, text }) => (name ?? text) === nameOrText)
        .map(unpinDraft),
    signal,
  );
  return removed.length > 0;
}
