import { ThreadkeepError } from "../../shared/error.js";
import { onNextLoop } from "../../shared/platform/event-loop.js";
import { unref } from "../../shared/timers.js";
import { pause, pollDelay, type Sleeper, WAITERS_PER_TICK } from "../pause.js";
import { foreignLock } from "../rules.js";
import type { Lock, LockOptions } from "../storage.js";
import type { Folder } from "./folder.js";
import { HEARTBEAT_MS, LockFile } from "./lock-file.js";
import { Spares } from "./spares.js";

/** A waiter renews its claim at each poll, so this only passes over one that has stalled. */
const CLAIM_STALE_MS = 1000;
/** On workerd, the timer that was to wake a waiter can end with the request that set it. */
const UNWOKEN_MS = 1000;

export interface HeldLock extends Lock {
  readonly options: LockOptions;
  /** Extends the lease, or throws `SESSION_LOST`. */
  renew(): void;
  /** Has let go by the time it returns. `isSurelyOurs` saves checking that nobody has taken it over. */
  release(isSurelyOurs?: boolean): Promise<void>;
  /** Closes what was kept open for its holder. */
  onRelease?: () => void;
}

interface Line {
  waiters: Set<Sleeper>;
  handovers: number;
  nudge?: NodeJS.Timeout;
}

/** The lock that a write was given, checked to be of this kind of storage. */
export function heldLock(lock: Lock | undefined): HeldLock | undefined {
  if (lock === undefined || "renew" in lock) return lock as HeldLock | undefined;
  throw foreignLock();
}

/**
 * Waiting for lock files, fairly. Our own waiters stand in line, and only the first looks at the disk. Between
 * storages, a waiter claims the next turn with a second lock file, so that a busy holder cannot take the lock straight back.
 */
export class Locks {
  readonly #folder: Folder;
  readonly #lines = new Map<string, Line>();
  readonly #held = new Map<string, LockFile>();
  readonly #spares: Spares;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(folder: Folder) {
    this.#folder = folder;
    this.#spares = new Spares(folder);
  }

  /** `subject` names what is locked, for errors. */
  async acquire(name: string, subject: string, options: LockOptions): Promise<HeldLock> {
    return (
      this.tryAcquire(name, subject, options) ??
      this.#hold(name, subject, options, await this.#wait(name, subject, options))
    );
  }

  /** The lock, if it can be had at once and nobody is waiting for it. */
  tryAcquire(name: string, subject: string, options: LockOptions): HeldLock | undefined {
    options.signal?.throwIfAborted();
    const file = this.#lines.has(name) || this.#held.has(name) ? undefined : this.#take(name, options.staleMs);
    return file && this.#hold(name, subject, options, file);
  }

  /** Removes what was kept for speed. Locks stay with their holders. */
  tidy(): void {
    this.#spares.discard();
  }

  #hold(name: string, subject: string, options: LockOptions, file: LockFile): HeldLock {
    const lock: HeldLock = {
      options,
      renew(): void {
        if (file.renew()) return;
        throw new ThreadkeepError(
          "SESSION_LOST",
          `The lock on ${subject} was released or taken over, so nothing was written. Take it again and retry.`,
        );
      },
      release: async (isSurelyOurs): Promise<void> => {
        lock.onRelease?.();
        file.release(isSurelyOurs === true);
        if (this.#held.get(name) === file) this.#held.delete(name);
        const line = this.#lines.get(name);
        if (line && ++line.handovers % WAITERS_PER_TICK === 0) onNextLoop(() => this.#first(name)?.wake?.());
        else this.#first(name)?.wake?.();
      },
    };
    return lock;
  }

  #first(name: string): Sleeper | undefined {
    return this.#lines.get(name)?.waiters.values().next().value;
  }

  /** Without a claim of our own, we give way to anyone else's. */
  #take(name: string, staleMs: number, claim?: LockFile): LockFile | undefined {
    if (!claim && !LockFile.clear(this.#folder, `${name}.next`, CLAIM_STALE_MS)) return undefined;
    const file = LockFile.take(this.#folder, name, staleMs, this.#spares);
    if (!file) return undefined;
    this.#held.set(name, file);
    this.#heartbeat ??= unref(setInterval(() => this.#beat(), HEARTBEAT_MS));
    return file;
  }

  async #wait(name: string, subject: string, { acquireTimeoutMs, staleMs, signal }: LockOptions): Promise<LockFile> {
    const me: Sleeper = {};
    const line = this.#lines.get(name) ?? { waiters: new Set(), handovers: 0 };
    this.#lines.set(name, line);
    line.waiters.add(me);
    const startedAt = performance.now();
    let claim: LockFile | undefined;
    try {
      // Our own holder wakes us, which is cheaper than asking the disk.
      if (line.waiters.size === 1 && this.#held.has(name) && acquireTimeoutMs > 0) await pause(1, signal, me);
      for (;;) {
        const first = this.#first(name) === me;
        if (first) {
          if (claim && !claim.renew()) {
            claim.release();
            claim = undefined;
          }
          const file = this.#take(name, staleMs, claim);
          if (file) return file;
        }
        const waited = performance.now() - startedAt;
        if (!(waited < acquireTimeoutMs)) throw busy(subject, this.#folder.path(name), acquireTimeoutMs);
        if (first) claim ??= LockFile.take(this.#folder, `${name}.next`, CLAIM_STALE_MS);
        await pause(Math.min(acquireTimeoutMs - waited, first ? pollDelay(waited) : UNWOKEN_MS), signal, me);
      }
    } finally {
      claim?.release();
      line.waiters.delete(me);
      if (line.waiters.size === 0) this.#lines.delete(name);
      // The next in line starts to poll only if the lock is not back by then.
      else
        line.nudge ??= setTimeout(() => {
          line.nudge = undefined;
          this.#first(name)?.wake?.();
        }, 1);
    }
  }

  #beat(): void {
    for (const file of this.#held.values()) file.heartbeat();
    if (this.#held.size > 0) return;
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }
}

export function busy(subject: string, lockPath: string, timeoutMs: number): ThreadkeepError {
  return new ThreadkeepError(
    "SESSION_BUSY",
    `Another writer still holds ${subject} after ${timeoutMs} ms; ${lockPath} names it. Try again when it has finished.`,
  );
}
