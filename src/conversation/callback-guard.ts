import { AsyncLocalStorage } from "node:async_hooks";
import { ThreadkeepError } from "../shared/error.js";
import type { Conversation } from "./conversation.js";

/** The conversations whose memory flush or compaction hook is waiting for this code. */
const waiting = new AsyncLocalStorage<ReadonlyArray<{ conversation: Conversation | undefined }>>();

/** Runs a host's callback for a conversation, and as part of the turn that holds it, if there is one. */
export async function asCallbackOf<T>(conversation: Conversation, work: () => Promise<T>): Promise<T> {
  const call: { conversation: Conversation | undefined } = { conversation };
  const { holder } = conversation;
  try {
    return await waiting.run([...(waiting.getStore() ?? []), call], () => (holder ? holder.run(work) : work()));
  } finally {
    // Timers that the callback left behind keep this context, and are free to act from now on.
    call.conversation = undefined;
  }
}

/** A turn or compaction waits for its callbacks, so they cannot wait for another. */
export function refuseInsideCallback(conversation: Conversation, what: "turn" | "compaction"): void {
  if (!waiting.getStore()?.some((call) => call.conversation === conversation)) return;
  throw new ThreadkeepError(
    "TURN_DEADLOCK",
    `A ${what} on ${conversation.key} was started from inside its memory flush or compaction hook, which it would ` +
      "have to wait for. Work on the messages that the callback was given, or under another key.",
  );
}
