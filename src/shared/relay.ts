import { unref } from "./timers.js";

/** How often work that may be waiting for another request looks up. */
const LOOK_MS = 500;

/**
 * A way into the request in which it was made. On workerd only that request may touch its signals and timers, and its
 * code never runs again once it has ended. Elsewhere a call arrives a microtask later.
 */
export class Relay {
  private readonly calls: Array<() => void> = [];
  private wake = (): void => {};
  private askedAt: number | undefined;

  constructor() {
    this.listen();
  }

  /** `call` must not throw. */
  post(call: () => void): void {
    this.calls.push(call);
    this.wake();
  }

  /** Whether the request has left an earlier call of this unanswered. Ask from a timer, again and again. */
  hasEnded(): boolean {
    if (this.askedAt !== undefined) return performance.now() - this.askedAt >= 2 * LOOK_MS;
    // Timers that run with no microtask between them, as a test's can, leave no time to answer.
    void Promise.resolve().then(() => {
      this.askedAt = performance.now();
      this.post(() => {
        this.askedAt = undefined;
      });
    });
    return false;
  }

  private listen(): void {
    void new Promise<void>((resolve) => {
      this.wake = resolve;
    }).then(() => {
      this.listen();
      for (const call of this.calls.splice(0)) call();
    });
  }
}

/** Calls `look` now and then until `work` settles. workerd cancels a request that waits without a timer of its own. */
export async function looking<T>(work: Promise<T>, look: () => void = () => {}): Promise<T> {
  const timer = unref(setInterval(look, LOOK_MS));
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}
