import { yieldToLoop } from "./platform/event-loop.js";

const SLICE_MS = 10;

/** To be called often during long work. It lets other work run, and throws once the signal has aborted. */
export type Pace = () => Promise<void> | undefined;

export function pacer(signal: AbortSignal | undefined): Pace {
  let since = performance.now();
  return () => {
    signal?.throwIfAborted();
    if (performance.now() - since < SLICE_MS) return undefined;
    return yieldToLoop().then(() => {
      since = performance.now();
    });
  };
}
