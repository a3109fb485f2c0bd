import { AsyncLocalStorage } from "node:async_hooks";
import { ThreadkeepError } from "../../shared/error.js";
import type { Conversation } from "../state/conversation.js";

/** The conversations whose flush is waiting for this code. */
const flushing = new AsyncLocalStorage<ReadonlyArray<{ conversation: Conversation | undefined }>>();

/** Runs `work` as the conversation's flush, and as part of the turn that holds it, if there is one. */
export async function asFlushOf<T>(conversation: Conversation, work: () => Promise<T>): Promise<T> {
  const flush: { conversation: Conversation | undefined } = { conversation };
  const { holder } = conversation;
  try {
    return await flushing.run([...(flushing.getStore() ?? []), flush], () => (holder ? holder.run(work) : work()));
  } finally {
    // Timers that the callback left behind keep this context, and are free to act from now on.
    flush.conversation = undefined;
  }
}

/** A turn or compaction waits for its flush, so the flush cannot wait for another. */
export function refuseInsideFlush(conversation: Conversation, what: "turn" | "compaction"): void {
  if (!flushing.getStore()?.some((flush) => flush.conversation === conversation)) return;
  throw new ThreadkeepError(
    "TURN_DEADLOCK",
    `A ${what} on ${conversation.key} was started from inside its memory flush, which it would have to wait for. ` +
      "Run the flush's agent on the messages that the callback was given, or under another key.",
  );
}
