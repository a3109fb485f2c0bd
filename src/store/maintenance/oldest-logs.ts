import type { LogFacts } from "../log-class.js";
import { oldestFirst } from "../row-class.js";

const SMALLEST_BATCH = 1000;

/** Picks the oldest of the logs that it is shown, as many as hold some number of bytes, and forgets the rest. */
export class OldestLogs {
  private readonly logs: Array<LogFacts & { age: number }> = [];
  private trimAt = SMALLEST_BATCH;

  constructor(private readonly bytes: number) {}

  add({ name, bytes, modifiedAt }: LogFacts, age: number): void {
    if (this.logs.push({ name, bytes, modifiedAt, age }) >= this.trimAt)
      this.trimAt = 2 * this.picked().length + SMALLEST_BATCH;
  }

  picked(): LogFacts[] {
    const { logs } = this;
    let wanted = this.bytes;
    const last = logs.sort(oldestFirst).findIndex(({ bytes }) => {
      wanted -= bytes;
      return wanted <= 0;
    });
    if (last >= 0) logs.length = last + 1;
    return logs;
  }
}
