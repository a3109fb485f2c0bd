import { ThreadkeepError } from "../shared/error.js";

/** A clock that moves only when told to. Its functions work detached, as in `{ now: clock.now }`. */
export interface TestClock {
  /** Epoch milliseconds. */
  now: () => number;
  advance: (milliseconds: number) => void;
  set: (time: number | string | Date) => void;
}

/** A clock for a manager's `now`. It starts at noon UTC on 1 January 2026, unless given a time. */
export function testClock(start: number | string | Date = "2026-01-01T12:00:00Z"): TestClock {
  let current = toEpoch(start);
  return {
    now: (): number => current,
    advance: (milliseconds: number): void => {
      if (!Number.isFinite(milliseconds)) {
        throw new ThreadkeepError(
          "INVALID_ARGUMENT",
          `Cannot advance by ${milliseconds}. Give milliseconds as a number.`,
        );
      }
      current = toEpoch(current + milliseconds);
    },
    set: (time: number | string | Date): void => {
      current = toEpoch(time);
    },
  };
}

function toEpoch(time: number | string | Date): number {
  const epoch = new Date(time).getTime();
  if (!Number.isNaN(epoch)) return epoch;
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    `"${time}" is not a time. Give epoch milliseconds, a Date or ISO text.`,
  );
}
