const MAX_POLL_MS = 25;
/** How many waiters go on before the event loop gets a turn. Each runs its caller's code too. */
export const WAITERS_PER_TICK = 8;

/** Most waits are short, so polling starts quick and slows down. */
export const pollDelay = (waitedMs: number): number => Math.min(MAX_POLL_MS, 1 + waitedMs / 8);

export interface Sleeper {
  /** Ends the present pause early. */
  wake?: () => void;
}

/** Rejects with `signal.reason` on abort. */
export async function pause(ms: number, signal: AbortSignal | undefined, sleeper: Sleeper = {}): Promise<void> {
  signal?.throwIfAborted();
  let wake = (): void => {};
  const woken = new Promise<void>((resolve) => {
    wake = () => resolve();
  });
  const timer = setTimeout(wake, Math.min(ms, 2 ** 31 - 1));
  signal?.addEventListener("abort", wake);
  sleeper.wake = wake;
  await woken;
  // Not in `wake`: on workerd, the request that wakes it cannot clear its timer.
  clearTimeout(timer);
  signal?.removeEventListener("abort", wake);
  signal?.throwIfAborted();
}
