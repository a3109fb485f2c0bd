import { isObject } from "../shared/json.js";
import * as z from "../shared/schema.js";
import type { CustomMessageEntry, Draft, Entry } from "./entry.js";
import { NOTICE_LABEL } from "./marks.js";

// The entries with which Threadkeep itself steers a conversation.

const STOPPED = "threadkeep.stopped";
const REMINDER = "threadkeep.reminder";
const RETRACTION = "threadkeep.retract";

/** `abort` is someone's decision. A `signal` may be a mere timeout, after which the host tries the message again. */
export type StopCause = "abort" | "signal";

export function noticeDraft(customType: string, text: string): Draft<CustomMessageEntry> {
  return { type: "custom_message", customType, content: NOTICE_LABEL + text, display: false };
}

export function stopDraft(by: StopCause): Draft {
  const text = "The request above was stopped before it was finished. Do not go on with it unless you are asked again.";
  return { ...noticeDraft(STOPPED, text), details: { by } };
}

export function stopCauseOf(entry: Entry): StopCause | undefined {
  if (entry.type !== "custom_message" || entry.customType !== STOPPED) return undefined;
  return isObject(entry.details) && entry.details.by === "signal" ? "signal" : "abort";
}

/** For a turn that goes back to a user's message after a stop or a system event. */
export function reminderDraft(): Draft {
  return noticeDraft(REMINDER, "The user's last message is waiting for its answer again. Go on with it now.");
}

export function isReminder(entry: Entry): boolean {
  return entry.type === "custom_message" && entry.customType === REMINDER;
}

export interface Retraction {
  /** The entries whose content is withdrawn. */
  ids: string[];
  /** The compactions that may repeat it, from which no later summary may be made. */
  summaries: string[];
}

const retractionSchema: z.ZodType<Retraction> = z.lazy(() =>
  z.object({ ids: z.array(z.string()), summaries: z.array(z.string()) }),
);

export function retractionDraft(retraction: Retraction): Draft {
  return { type: "custom", customType: RETRACTION, data: retraction };
}

export function retractionOf(entry: Entry): Retraction | undefined {
  return entry.type === "custom" && entry.customType === RETRACTION
    ? retractionSchema.safeParse(entry.data).data
    : undefined;
}
