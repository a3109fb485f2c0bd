import { keepersOf, type LogFacts, referencesOf } from "./log-class.js";
import type { ClassedRow } from "./row-class.js";

/** Counts the references to each log, so that a shared one is free only when its last row has gone. */
export class LogHolders {
  private readonly counts = new Map<string, number>();
  private readonly logsByKeeper = new Map<string, LogFacts[]>();

  constructor({ rows, logs }: { rows: readonly ClassedRow[]; logs: readonly LogFacts[] }) {
    for (const { row } of rows) this.count(referencesOf(row), 1);
    for (const log of logs) {
      for (const keeper of keepersOf(log.name)) {
        if (!this.logsByKeeper.get(keeper)?.push(log)) this.logsByKeeper.set(keeper, [log]);
      }
    }
  }

  isHeld({ name }: LogFacts): boolean {
    return keepersOf(name).some((keeper) => this.counts.get(keeper));
  }

  /** Takes a row away, and gives the logs that only it referred to. */
  release({ row }: ClassedRow): LogFacts[] {
    const references = referencesOf(row);
    this.count(references, -1);
    const logs = new Set(references.flatMap((name) => this.logsByKeeper.get(name) ?? []));
    return [...logs].filter((log) => !this.isHeld(log));
  }

  private count(references: readonly string[], change: number): void {
    for (const name of references) this.counts.set(name, (this.counts.get(name) ?? 0) + change);
  }
}
