import { Line } from "../../shared/line.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import { WAITERS_PER_TICK } from "../pause.js";

/** Each has a file open. Twice Node's thread pool keeps that busy, and few finish in one turn of the event loop. */
const MAX_RUNNING = 8;

interface Group {
  size: number;
  done: Promise<void>;
}

/** Flushes, a few at a time. Callers share one that has not begun yet, since it will cover all that they wrote. */
export class Flushes {
  readonly #line = new Line(MAX_RUNNING);
  readonly #waiting = new Map<string, Group>();

  run(path: string, flush: (path: string) => Promise<void>): Promise<void> {
    const joined = this.#waiting.get(path);
    if (joined) {
      if (joined.size++ % WAITERS_PER_TICK === 0) joined.done = joined.done.then(() => yieldToLoop());
      return joined.done;
    }
    let hasBegun = false;
    const done = this.#line.run(() => {
      hasBegun = true;
      this.#waiting.delete(path);
      return flush(path);
    });
    if (!hasBegun) this.#waiting.set(path, { size: 1, done });
    return done;
  }
}
