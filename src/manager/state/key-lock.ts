import { acquire } from "../../shared/abort.js";
import { Serial } from "../../shared/serial.js";
import type { Lock } from "../../storage/storage.js";

/** One user's share of a key's lock. */
export interface Hold {
  lock: Lock;
  release(): Promise<void>;
}

/**
 * A key's storage lock, shared within a manager. That is how an append from outside a turn goes ahead without
 * waiting for the turn, while other processes are kept out.
 */
export class KeyLock {
  private readonly arrivals = new Serial();
  private shared: { lock: Lock; users: number } | undefined;

  constructor(
    private readonly take: (signal: AbortSignal | undefined) => Promise<Lock>,
    /** Runs after the lock is taken and before anyone uses it. */
    private readonly onTaken: () => Promise<void>,
  ) {}

  get isHeld(): boolean {
    return this.shared !== undefined;
  }

  hold(signal: AbortSignal | undefined): Promise<Hold> {
    return acquire(
      this.arrivals.run(() => this.join(signal)),
      signal,
      (hold) => hold.release(),
    );
  }

  /** The storage has refused a write under this lock, so newcomers must not share it. */
  forget(lock: Lock): void {
    if (this.shared?.lock === lock) this.shared = undefined;
  }

  private async join(signal: AbortSignal | undefined): Promise<Hold> {
    signal?.throwIfAborted();
    this.shared ??= { lock: await this.takeAndCheck(signal), users: 0 };
    const { shared } = this;
    shared.users += 1;
    return {
      lock: shared.lock,
      release: async () => {
        shared.users -= 1;
        if (shared.users > 0) return;
        this.forget(shared.lock);
        await shared.lock.release();
      },
    };
  }

  private async takeAndCheck(signal: AbortSignal | undefined): Promise<Lock> {
    const lock = await this.take(signal);
    try {
      await this.onTaken();
      return lock;
    } catch (error) {
      await lock.release();
      throw error;
    }
  }
}
