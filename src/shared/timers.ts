/** Lets the process end while the timer runs. Where timers are plain numbers, there is nothing to ask for. */
export function unref<Timer extends { unref?(): unknown }>(timer: Timer): Timer {
  timer.unref?.();
  return timer;
}

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
