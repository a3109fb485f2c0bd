import { setImmediate } from "node:timers";

/** How long our work may hold the event loop before timers and I/O get their turn. */
const SLICE_MS = 4;
/** However much is under way, new work begins in at least one of this many slices. */
const SLICES_PER_NEWCOMER = 8;

const lines: Record<"underWay" | "new", Array<() => void>> = { underWay: [], new: [] };
let sliceStartedAt: number | undefined;
let slices = 0;

/**
 * Gives a promise to wait for if the event loop has been held too long. Hundreds of turns that are all ready would
 * otherwise run as one burst of microtasks. What is under way goes first, so that less is in memory at once.
 */
export function fairShare(work: keyof typeof lines): Promise<void> | undefined {
  const isBehindOthers = work === "new" && lines.new.length > 0;
  if (isWithinSlice() && !isBehindOthers) return undefined;
  return new Promise((resolve) => lines[work].push(resolve));
}

export function isWithinSlice(): boolean {
  if (sliceStartedAt === undefined) startSlice();
  return performance.now() - (sliceStartedAt ?? 0) <= SLICE_MS;
}

function startSlice(): void {
  sliceStartedAt = performance.now();
  setImmediate(() => {
    sliceStartedAt = undefined;
    if (lines.underWay.length + lines.new.length === 0) return;
    startSlice();
    if (lines.underWay.length === 0 || ++slices % SLICES_PER_NEWCOMER === 0) lines.new.shift()?.();
    lines.underWay.shift()?.();
  });
}
