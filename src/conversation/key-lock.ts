import { acquire } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import type { Lock, Snapshot } from "../storage/storage.js";

/** One user's share of a key's lock. */
export interface Hold {
  lock: Lock;
  /** Someone in this manager had the lock already. */
  wasHeld: boolean;
  release(): Promise<void>;
}

interface SharedLock {
  lock: Lock;
  users: number;
}

/**
 * A key's storage lock, shared within a manager. That is how an append from outside a turn goes ahead without
 * waiting for the turn, while other processes are kept out.
 */
export class KeyLock {
  /** Set while someone waits for the storage's lock. The others wait for the same outcome. */
  private taking: Promise<void> | undefined;
  private shared: SharedLock | undefined;

  constructor(
    private readonly take: (signal: AbortSignal | undefined, waits: boolean) => Promise<[Lock, Snapshot?]>,
    /** Runs after the lock is taken and before anyone uses it. */
    private readonly onTaken: (snapshot: Snapshot | undefined) => Promise<void>,
  ) {}

  get isHeld(): boolean {
    return this.shared !== undefined;
  }

  /** Unless it `waits`, it fails with `SESSION_BUSY` as soon as it finds that another manager has the lock. */
  hold(signal: AbortSignal | undefined, waits = true): Promise<Hold> {
    return acquire(this.join(signal, waits), signal, (hold) => hold.release());
  }

  /** The storage has refused a write under this lock, so newcomers must not share it. */
  forget(lock: Lock): void {
    if (this.shared?.lock === lock) this.shared = undefined;
  }

  private async join(signal: AbortSignal | undefined, waits: boolean): Promise<Hold> {
    signal?.throwIfAborted();
    if (this.taking && !waits) throw keyIsBusy();
    // If that attempt fails, as on its caller's abort, the next in line makes its own.
    while (this.taking) await this.taking;
    const wasHeld = this.isHeld;
    const shared = this.shared ?? (await this.takeAndCheck(signal, waits));
    shared.users += 1;
    return {
      lock: shared.lock,
      wasHeld,
      release: async () => {
        shared.users -= 1;
        if (shared.users > 0) return;
        this.forget(shared.lock);
        await shared.lock.release();
      },
    };
  }

  private async takeAndCheck(signal: AbortSignal | undefined, waits: boolean): Promise<SharedLock> {
    let done = (): void => {};
    this.taking = new Promise((resolve) => {
      done = resolve;
    });
    let lock: Lock | undefined;
    try {
      const [taken, snapshot] = await this.take(signal, waits);
      lock = taken;
      await this.onTaken(snapshot);
      this.shared = { lock, users: 0 };
      return this.shared;
    } catch (error) {
      await lock?.release();
      throw error;
    } finally {
      this.taking = undefined;
      done();
    }
  }
}

export function keyIsBusy(): ThreadkeepError {
  return new ThreadkeepError("SESSION_BUSY", "Other work has this session.");
}
