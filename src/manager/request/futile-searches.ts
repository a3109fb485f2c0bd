import type { Suspicion } from "../../budget/provider-error-suspicion.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Task } from "../core/task.js";
import type { Outstanding } from "./request-pipeline.js";

/** The same words may later be about content, so a search is not put off for good. */
const PAUSE_MS = 10 * 60_000;

const futile = new WeakMap<Conversation, { name: string; at: number }>();

export function searchName({ record }: Outstanding, { wording }: Suspicion): string {
  // A request's id differs each time.
  return JSON.stringify([record.model, record.frameHash, wording.replace(/[\w-]+/g, withoutId)]);
}

const withoutId = (word: string): string => (word.length > 11 && /\d/.test(word) ? "" : word);

export function noteFutile({ handle, runtime }: Task, name: string): void {
  futile.set(handle.conversation, { name, at: runtime.now() });
}

/** Whether this search has just come to nothing, with no answer since. */
export function isFutile({ handle, runtime }: Task, name: string): boolean {
  const last = futile.get(handle.conversation);
  return last?.name === name && runtime.now() - last.at < PAUSE_MS;
}

export function forgetFutile({ handle }: Task): void {
  futile.delete(handle.conversation);
}
