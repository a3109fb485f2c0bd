import { unref } from "../../shared/timers.js";

const BEAT_MS = 1000;
/** Timers that are this late did not wait for busy code. */
const FROZEN_MS = 5000;
/** About what a summary takes. */
const PROOF_MS = 10_000;

/** Gives a function that stops watching, and tells whether the process was frozen meanwhile. */
export function watchForFreeze(): () => boolean {
  let seenAt = Date.now();
  let wasFrozen = false;
  const beat = (): boolean => {
    wasFrozen ||= Date.now() - seenAt > FROZEN_MS;
    seenAt = Date.now();
    return wasFrozen;
  };
  const timer = unref(setInterval(beat, BEAT_MS));
  return () => {
    clearInterval(timer);
    return beat();
  };
}

/** Finds out, at no cost, whether this process goes on running after a reply. */
export class Lifespan {
  /** It did the last time that it was watched. */
  isLong = false;
  private isWatching = false;

  afterReply(): void {
    if (this.isWatching) return;
    this.isWatching = true;
    const wasFrozen = watchForFreeze();
    const judge = (): void => {
      this.isLong = !wasFrozen();
      this.isWatching = false;
    };
    unref(setTimeout(judge, PROOF_MS));
  }
}
