import { memoByIdentity } from "./memo.js";

/**
 * Settles like `work`, or rejects with the signal's reason as soon as it aborts, even if `work` never settles.
 * It takes as many ticks with a signal as without, so those who wait for the same work keep their order.
 */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work.then();
  return new Promise((resolve, reject) => {
    const stop = whenAborted(signal, reject);
    work.then(
      (value) => {
        stop();
        resolve(value);
      },
      (error) => {
        stop();
        reject(error);
      },
    );
  });
}

/**
 * One listener of ours on each signal serves all that wait on it. Node warns of a leak from the eleventh on.
 * The set must not lead back to its signal, which V8 would then keep until its next full collection.
 */
const listenersOn = memoByIdentity((signal: AbortSignal) => {
  const listeners = new Set<(reason: unknown) => void>();
  signal.addEventListener(
    "abort",
    () => {
      for (const listener of listeners) listener(signal.reason);
    },
    { once: true },
  );
  return listeners;
});

/** Calls `listener` when the signal aborts, or now if it has. Gives a function that stops listening. */
export function whenAborted(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (signal?.aborted) listener(signal.reason);
  if (!signal || signal.aborted) return () => {};
  const listeners = listenersOn(signal);
  const notify = (reason: unknown): void => listener(reason);
  listeners.add(notify);
  return () => listeners.delete(notify);
}

/** The same for whichever of several signals aborts. */
export function onAbort(
  signals: ReadonlyArray<AbortSignal | undefined>,
  listener: (reason: unknown) => void,
): () => void {
  const stops = signals.map((signal) => whenAborted(signal, listener));
  return () => {
    for (const stop of stops) stop();
  };
}

/**
 * Runs `work` with one signal that follows `signals` and an optional deadline, and stops waiting when it aborts.
 * `AbortSignal.any` would leak on a signal that outlives many calls.
 */
export async function withSignal<T>(
  signals: ReadonlyArray<AbortSignal | undefined>,
  work: (signal: AbortSignal) => Promise<T>,
  timeoutMs?: number,
): Promise<T> {
  const controller = new AbortController();
  const stop = onAbort(signals, (reason) => controller.abort(reason));
  const expire = (): void =>
    controller.abort(new DOMException(`The call timed out after ${timeoutMs} ms`, "TimeoutError"));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  try {
    controller.signal.throwIfAborted();
    return await abortable(Promise.resolve(work(controller.signal)), controller.signal);
  } finally {
    clearTimeout(timer);
    stop();
  }
}

/** Waits for a resource. If the signal aborts first, the resource is given back as soon as it arrives. */
export async function acquire<T>(
  arriving: Promise<T>,
  signal: AbortSignal | undefined,
  giveBack: (resource: T) => unknown,
): Promise<T> {
  try {
    return await abortable(arriving, signal);
  } catch (error) {
    arriving.then(giveBack).catch(() => {});
    throw error;
  }
}

/** A signal that aborts when either does. */
export function eitherSignal(a: AbortSignal | undefined, b: AbortSignal | undefined): AbortSignal | undefined {
  return a && b && a !== b ? AbortSignal.any([a, b]) : (a ?? b);
}

export function isAbortOrTimeout(error: unknown): boolean {
  return error instanceof Error && (error.name === "AbortError" || error.name === "TimeoutError");
}

/** A signal that aborts with a short-lived other. What listens to it and never stops does not pile up on that one. */
export function followerOf(signal: AbortSignal | undefined): AbortSignal {
  const controller = new AbortController();
  whenAborted(signal, (reason) => controller.abort(reason));
  return controller.signal;
}
