import { onNextLoop } from "./platform/event-loop.js";

/** How long our work may hold the event loop before timers and I/O get their turn. */
const SLICE_MS = 4;
/** However much is under way, new work begins in at least one of this many slices. */
const SLICES_PER_NEWCOMER = 8;
/** How often those who wait check that slices still end. */
const CHECK_MS = 100;

type Work = "underWay" | "new";

/**
 * Shares the event loop among one manager's work. Hundreds of turns that are all ready would otherwise run as one burst
 * of microtasks. On workerd a timer dies with the request that set it, so nobody who waits relies on another's.
 */
export class FairShare {
  private readonly lines: Record<Work, Array<() => void>> = { underWay: [], new: [] };
  private slice: { startedAt: number } | undefined;
  private slices = 0;

  /** Gives a promise to wait for if the loop has been held too long. What is under way goes first, so that less is in memory. */
  enter(work: Work): Promise<void> | undefined {
    const isBehindOthers = work === "new" && this.lines.new.length > 0;
    if (this.isWithinSlice() && !isBehindOthers) return undefined;
    if (this.waiting === 0) this.endSliceSoon();
    let seen: FairShare["slice"];
    const check = setInterval(() => {
      if (seen === this.slice) this.endSliceSoon();
      seen = this.slice;
    }, CHECK_MS);
    return new Promise<void>((resolve) => this.lines[work].push(resolve)).then(() => clearInterval(check));
  }

  isWithinSlice(): boolean {
    const { startedAt } = this.slice ?? this.startSlice();
    return performance.now() - startedAt <= SLICE_MS;
  }

  private get waiting(): number {
    return this.lines.underWay.length + this.lines.new.length;
  }

  private startSlice(): { startedAt: number } {
    this.slice = { startedAt: performance.now() };
    this.endSliceSoon();
    return this.slice;
  }

  private endSliceSoon(): void {
    const { slice, lines } = this;
    onNextLoop(() => {
      if (this.slice !== slice) return;
      this.slice = undefined;
      if (this.waiting === 0) return;
      this.startSlice();
      if (lines.underWay.length === 0 || ++this.slices % SLICES_PER_NEWCOMER === 0) lines.new.shift()?.();
      lines.underWay.shift()?.();
    });
  }
}
