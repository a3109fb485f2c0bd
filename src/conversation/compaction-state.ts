import { Serial } from "../shared/serial.js";

const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 30 * 60_000;
const CHUNKS_REMEMBERED = 512;

/** What one conversation remembers between attempts to compact. */
export class CompactionState {
  readonly queue = new Serial();
  /** Summaries of chunks from attempts that failed. */
  readonly finished = new Map<string, string>();
  /** The size of the transcript just after it was last compacted for its size. */
  leastBytes = 0;
  /** Work that no caller waits for. */
  background: { controller: AbortController; done: Promise<unknown> } | undefined;
  /** What that work had to tell the user, for the next turn's result. */
  readonly notices: string[] = [];
  private failures = 0;
  private pausedUntil = 0;
  private wasSlow = false;

  get isRunning(): boolean {
    return !this.queue.isIdle;
  }

  /** Whether, at rest, a new one would do as well. */
  get isBlank(): boolean {
    return this.failures + this.leastBytes + this.notices.length + this.finished.size === 0;
  }

  /** The history that background work is summarising is no longer the conversation's. */
  discard(): void {
    this.background?.controller.abort();
  }

  /** After a failure the summariser gets a rest. A request that cannot wait still tries it, unless it keeps timing out. */
  mayAsk(now: number, urgent: boolean): boolean {
    return now >= this.pausedUntil || (urgent && !(this.wasSlow && this.failures > 1));
  }

  failed(now: number, timedOut: boolean): void {
    this.pausedUntil = now + Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** this.failures);
    this.failures += 1;
    this.wasSlow = timedOut;
    if (this.finished.size > CHUNKS_REMEMBERED) this.finished.clear();
  }

  succeeded(): void {
    this.failures = 0;
    this.pausedUntil = 0;
    this.finished.clear();
  }
}
