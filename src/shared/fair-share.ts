import { setImmediate } from "node:timers";

/** How long our work may hold the event loop before timers and I/O get their turn. */
const SLICE_MS = 4;

const line: Array<() => void> = [];
let sliceStartedAt: number | undefined;

/**
 * Gives a promise to wait for if the event loop has been held too long. Hundreds of turns that are all ready would
 * otherwise run as one burst of microtasks. Callers go on in the order in which they came.
 */
export function fairShare(): Promise<void> | undefined {
  if (sliceStartedAt === undefined) startSlice();
  else if (line.length > 0 || performance.now() - sliceStartedAt > SLICE_MS)
    return new Promise((resolve) => line.push(resolve));
  return undefined;
}

function startSlice(): void {
  sliceStartedAt = performance.now();
  setImmediate(() => {
    sliceStartedAt = undefined;
    const next = line.shift();
    if (!next) return;
    startSlice();
    next();
  });
}
