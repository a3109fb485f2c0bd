import { isObject } from "../shared/json.js";
import { liveBranch } from "../transcript/branch-walk.js";
import type { Draft, Entry } from "../transcript/entry.js";
import { entryFrom } from "../transcript/entry.js";
import { chained } from "../transcript/successor.js";
import { allPins, identityOf, type Pin, pinDraft } from "./pins.js";
import { pendingCallsOf } from "./progress.js";
import { withoutBlock, withoutRecalled } from "./recalled.js";
import { buildView, type View } from "./view.js";

const ELSEWHERE =
  "This call belongs to the conversation that this one was started from, and is being dealt with there.";

/**
 * A branch for another key. Message ids are left behind: they are unique only in the chat that gave them. So are the
 * calls that are still running and, unless the fork `takesOver`, the duty to answer what is waiting.
 */
export function forkEntries(live: readonly Entry[], takesOver: boolean, now: number): Entry[] {
  const results = pendingCallsOf(buildView(liveBranch(live))).map(({ call: { id: toolCallId, name: toolName } }) => {
    const content = [{ type: "text" as const, text: ELSEWHERE }];
    return entryFrom(
      {
        type: "message",
        message: { role: "toolResult", toolCallId, toolName, content, isError: false, timestamp: now },
      },
      now,
    );
  });
  return chained([...withoutRecalled(live, now), ...results]).map((entry) => forkedEntry(entry, takesOver));
}

/** A parent's entry as its fork has it. */
export function forkedEntry(entry: Entry, takesOver: boolean): Entry {
  if (entry.type === "message" && entry.message.role === "user") {
    const marks = !takesOver && { threadkeep: { ...entry.threadkeep, noReply: true } };
    return { ...entry, ...marks, message: { ...entry.message, idempotencyKey: undefined } };
  }
  if (entry.type !== "compaction" || !isObject(entry.details) || !isObject(entry.details.threadkeep))
    return withoutBlock(entry);
  const carried = {
    ...entry.details.threadkeep,
    messageIds: [],
    ...(!takesOver && { unanswered: undefined, openRequest: undefined }),
  };
  return { ...entry, details: { ...entry.details, threadkeep: carried } };
}

/** The entries that give a view those of these pins that it lacks. Its own pin of the same name stays. */
export function missingPins({ pins: own }: View, pins: readonly Pin[]): Draft[] {
  const known = new Set(allPins(own).map(identityOf));
  return pins.filter((pin) => !known.has(identityOf(pin))).map(pinDraft);
}
