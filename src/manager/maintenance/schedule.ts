import { clamp } from "../../shared/numbers.js";
import { recentOf } from "../../shared/recent.js";
import type { LogFacts } from "../../store/log-class.js";
import type { Policy } from "../../store/maintenance/policy.js";
import type { CleanupReport } from "../../store/maintenance/report.js";

const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5 * 60_000;
const WARNING_PAUSE_MS = 60 * 60_000;
/** When what is over the budget cannot go, this share of the budget is written before the next try. */
const RETRY_SHARE = 0.05;

/**
 * Tells when a pass is due without looking at the store: from the room that the last pass left, and what this process
 * has written since. The pause between passes bounds how long ages, and other processes' writes, go unnoticed.
 */
export class Schedule {
  /** A process that has made no pass yet is due, so one that lives for a single turn maintains the store too. */
  private lastAt = -Infinity;
  private pause = 0;
  private room = { rows: Infinity, bytes: Infinity };
  private added = { rows: 0, bytes: 0 };
  /** Of the logs that were written lately. Any other counts as new, which can only bring a pass forward. */
  private readonly sizes = recentOf<{ bytes: number }>(10_000);

  constructor(private readonly policy: Policy) {}

  isDue(now: number): boolean {
    const { added, room } = this;
    return Math.abs(now - this.lastAt) >= this.pause || added.rows >= room.rows || added.bytes > room.bytes;
  }

  noteSyntheticRow(): void {
    this.added.rows += 1;
  }

  noteBytes(rowBytes: number, log: LogFacts | undefined): void {
    this.added.bytes += rowBytes + (log ? log.bytes - (this.sizes().get(log.name)?.bytes ?? 0) : 0);
    if (log) this.sizes().set(log.name, { bytes: log.bytes });
  }

  /** If the pass fails, nothing more is due until the pause is over. */
  started(now: number): void {
    const { pruneAfter, cronRetention, resetArchiveRetention } = this.policy;
    const shortest = Math.min(pruneAfter, cronRetention || Infinity, resetArchiveRetention || Infinity);
    this.pause = clamp(shortest / 10, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    this.lastAt = now;
    this.room = { rows: Infinity, bytes: Infinity };
    this.added = { rows: 0, bytes: 0 };
  }

  /** Another process is making a pass, so the next write tries again. */
  putOff(): void {
    this.lastAt = -Infinity;
  }

  foundNothing(): void {
    this.room.rows = this.policy.trimAt;
  }

  finished(report: CleanupReport): void {
    const { diskBudget, afterCount, wouldMutate, applied } = report;
    if (wouldMutate && !applied) {
      this.pause = WARNING_PAUSE_MS;
      return;
    }
    const { trimAt, maxEntries } = this.policy;
    const rows = trimAt - (afterCount - report.protected.count);
    this.room.rows = rows > 0 ? rows : trimAt - maxEntries;
    if (!diskBudget) return;
    const bytes = diskBudget.maxBytes - diskBudget.totalBytesAfter;
    this.room.bytes = bytes >= 0 ? bytes : diskBudget.maxBytes * RETRY_SHARE;
  }
}
