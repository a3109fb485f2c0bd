import type { Runtime } from "../core/runtime.js";
import type { Inbound } from "./admit.js";
import { Turn } from "./turn.js";
import { TurnControl } from "./turn-control.js";

/** Waits for the key, admits the turn, and hands it to `use`. */
export async function startTurn<T>(
  runtime: Runtime,
  inbound: Inbound,
  use: (turn: Turn) => T | Promise<T>,
): Promise<T> {
  const control = new TurnControl(inbound.options.signal);
  const { endings } = runtime;
  const askedAt = endings.count;
  let { key } = inbound.address;
  // A turn outlasts its response if the client leaves, or nobody reads its stream.
  const ended = new Promise<void>((resolve) => {
    control.onEnd = resolve;
  });
  runtime.conversations.keepHostAlive(ended.then(() => key));
  try {
    return await runtime.conversations.use(
      inbound.address,
      { mode: "exclusive", signal: control.signal, turn: control },
      async (handle) => {
        key = handle.key;
        // What was queued before an erasure must not start the chat again.
        if (endings.since(askedAt, "erased", handle.key)) await control.abort();
        control.signal.throwIfAborted();
        control.onErase = endings.note.bind(endings, "erased", key);
        return new Turn(runtime, inbound, handle, control).begin().then(use);
      },
    );
  } catch (error) {
    control.dispose();
    control.onEnd?.();
    throw error;
  }
}
