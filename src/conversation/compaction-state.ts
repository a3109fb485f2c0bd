import { Serial } from "../shared/serial.js";
import type { Aside } from "./aside.js";

const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 30 * 60_000;
const CHUNKS_REMEMBERED = 512;

/** What one conversation remembers between attempts to compact. */
export class CompactionState {
  private readonly queue = new Serial();
  /** Summaries of chunks from attempts that failed. */
  readonly finished = new Map<string, string>();
  /** The size of the transcript just after it was last compacted for its size. */
  leastBytes = 0;
  /** Work that no caller waits for. */
  background: Aside | undefined;
  /** What that work had to tell the user, for the next turn's result. */
  readonly notices: string[] = [];
  private failures = 0;
  private pausedUntil = 0;
  private wasSlow = false;

  get isRunning(): boolean {
    return !this.queue.isIdle;
  }

  /** The last call of the summariser failed. */
  get hasFailed(): boolean {
    return this.failures > 0;
  }

  /** Whether, at rest, a new one would do as well. */
  get isBlank(): boolean {
    return this.failures + this.leastBytes + this.notices.length + this.finished.size === 0;
  }

  /** Runs `work` at the head of the queue. Background work also leaves that if its request ends under it. */
  async inQueue<T>(aside: Aside | undefined, work: () => Promise<T>): Promise<T> {
    let isAtHead = false;
    let isOver = false;
    const leave = (): void => {
      isOver = true;
      if (isAtHead) this.queue.leave();
      isAtHead = false;
    };
    const reachHead = (): void => {
      isAtHead = true;
      if (isOver) leave();
    };
    aside?.whenAbandoned(leave);
    const wait = this.queue.enter(false, reachHead);
    if (wait) await wait;
    else reachHead();
    try {
      return await work();
    } finally {
      leave();
    }
  }

  /** The history that background work is summarising is no longer the conversation's. */
  discard(): void {
    this.background?.abort();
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
