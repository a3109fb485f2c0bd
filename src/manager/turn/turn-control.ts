import type { Stoppable } from "../../conversation/waiter.js";
import { whenAborted } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import { looking, Relay } from "../../shared/relay.js";
import { unref } from "../../shared/timers.js";
import type { Storage } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { newEntryId } from "../../transcript/entry.js";
import type { StopCause } from "../../transcript/own-entries.js";

/** How often a running turn looks for a stop from another process. */
const POLL_MS = 500;

/** A turn's signal, which its caller's signal and `abort` both lead to. It exists from before the turn has its key. */
export class TurnControl implements Stoppable {
  readonly id: string = newEntryId();
  stoppedBy: StopCause | undefined;
  /** The signal's listeners are being called, and may store what had been streamed. */
  isStopping = false;
  /** Ends the turn, once it has begun. */
  onStop: (() => Promise<unknown>) | undefined;
  /** Hears that the stop is for an erasure. */
  onErase: (() => void) | undefined;
  /** Hears that the turn has let go of its key, or will never have it. */
  onEnd: (() => void) | undefined;
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  private readonly relay = new Relay();
  private readonly stopFollowing: () => void;
  private poll: ReturnType<typeof setInterval> | undefined;

  constructor(given: AbortSignal | undefined) {
    this.stopFollowing = whenAborted(given, (reason) => void this.stop("signal", reason));
  }

  /** For other requests. */
  abort(): Promise<void> {
    let done = (): void => {};
    const stopped = new Promise<void>((resolve) => {
      done = resolve;
    });
    this.relay.post(() => void this.abortHere().then(done));
    return looking(stopped, () => this.relay.hasEnded() && done());
  }

  private abortHere(): Promise<void> {
    return this.stop("abort", new ThreadkeepError("TURN_ABORTED", "The turn was stopped by abort()."));
  }

  /** Stops the turn if another process has asked for that on its row. */
  obey(row: SessionEntry | undefined): void {
    const openTurn = row?.openTurn;
    if (!isObject(openTurn) || !openTurn.stop || openTurn.id !== this.id) return;
    if (openTurn.erasing) this.onErase?.();
    void this.abortHere();
  }

  /** Looks for a stop for as long as the turn has its key. One that has let go of it may never end. */
  watch(storage: Storage, key: string, hasKey: () => boolean): void {
    const look = async (): Promise<void> => {
      if (hasKey()) return this.obey(await storage.getRow(key));
      clearInterval(this.poll);
      this.poll = undefined;
    };
    // A storage that fails will fail the turn's own writes.
    this.poll ??= unref(setInterval(() => look().catch(() => {}), POLL_MS));
  }

  dispose(): void {
    clearInterval(this.poll);
    this.stopFollowing();
    this.onStop = this.onErase = undefined;
  }

  private async stop(by: StopCause, reason: unknown): Promise<void> {
    this.stoppedBy ??= by;
    this.isStopping = true;
    this.controller.abort(reason);
    this.isStopping = false;
    await this.onStop?.().catch(() => {});
  }
}
