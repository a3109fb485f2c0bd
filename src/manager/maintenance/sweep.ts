import { eachLog, eachRow, eachRowOldestFirst } from "../../storage/pages.js";
import { describeLog, keepersOf, type LogFacts, referencesOf } from "../../store/log-class.js";
import { NameSet } from "../../store/maintenance/name-set.js";
import { OldestLogs } from "../../store/maintenance/oldest-logs.js";
import { deletesText, expiryOf, type Policy, type RowReason, rowBytes } from "../../store/maintenance/policy.js";
import type { Outcome } from "../../store/maintenance/report.js";
import { capOrder, isStaleProbe, reasonFor } from "../../store/maintenance/row-rules.js";
import { type ClassedRow, classify } from "../../store/row-class.js";
import { TAG } from "../../store/tags.js";
import { removeOldMarks } from "../core/ending-marks.js";
import { handOverNotes } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import { logsKeptBy } from "./kept-logs.js";
import type { Removals } from "./removals.js";

/** One pass of maintenance. It reads the store a page at a time, and remembers little besides what goes. */
export class Sweep {
  private readonly now: number;
  private readonly outcome: Outcome;
  /** What the rows referred to when they were read, which saves a query for each log that is in use. */
  private readonly references = new NameSet();
  /** What the rows that went before the disk budget's turn referred to. */
  private readonly released: string[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly policy: Policy,
    private readonly removals: Removals,
    private readonly options: { dryRun: boolean; signal: AbortSignal | undefined },
  ) {
    this.now = runtime.now();
    this.outcome = removals.outcome;
  }

  async run(): Promise<Outcome> {
    try {
      await this.trim(await this.pruneRows());
      if (this.policy.readsEveryRow || deletesText(this.policy)) await this.pruneLogs();
      await this.makeRoom();
      if (!this.options.dryRun) await removeOldMarks(this.runtime);
    } catch (error) {
      // Even after an abort, the rows that have gone get their archives.
      await this.removals.archive().catch(() => {});
      throw error;
    }
    await this.removals.archive();
    this.options.signal?.throwIfAborted();
    return this.outcome;
  }

  /** Counts the rows, and removes those that go whatever else the store holds. Gives the synthetic ones that are left. */
  private async pruneRows(): Promise<ClassedRow[]> {
    const { runtime, policy, outcome, options } = this;
    const present = policy.fixMissing && (await this.namesWithText());
    const synthetic: ClassedRow[] = [];
    for await (const [key, row] of eachRow(runtime.storage, policy.readsEveryRow ? [] : [TAG.synthetic])) {
      options.signal?.throwIfAborted();
      const classed = classify(key, row, this.now);
      const { protection } = classed;
      outcome.rowCount += 1;
      if (protection) outcome.protected[protection] = (outcome.protected[protection] ?? 0) + 1;
      if (policy.maxDiskBytes !== undefined) outcome.bytes.before += rowBytes(key, row);
      if (deletesText(policy)) for (const name of referencesOf(row)) this.references.add(name);
      // The row may yet be removed by hand or by the command line, which knows no workspace.
      if (runtime.workspace && !options.dryRun) await handOverNotes(runtime, key, row);
      const reason = present && !present.hasAny(referencesOf(row)) ? "missing" : reasonFor(classed, policy);
      if (!(reason && (await this.remove(classed, reason))) && !protection) synthetic.push(classed);
    }
    return synthetic;
  }

  private async namesWithText(): Promise<NameSet> {
    const names = new NameSet();
    for await (const { name, bytes } of this.logs()) if (bytes > 0) for (const kept of keepersOf(name)) names.add(kept);
    return names;
  }

  /** A row that is in use still counts, so a newer one goes in its place. */
  private async trim(synthetic: ClassedRow[]): Promise<void> {
    if (synthetic.length < this.policy.trimAt) return;
    let left = synthetic.length;
    for (const classed of synthetic.sort(capOrder)) {
      const isProbe = isStaleProbe(classed);
      if (!isProbe && left <= this.policy.maxEntries) return;
      await this.remove(classed, isProbe ? "probe" : "cap");
      if (!this.outcome.inUse.has(classed.key)) left -= 1;
    }
  }

  private async remove(classed: ClassedRow, reason: RowReason): Promise<boolean> {
    const row = await this.removals.removeRow(classed, reason);
    if (row && this.policy.maxDiskBytes !== undefined) this.released.push(...referencesOf(row));
    return row !== undefined;
  }

  /** Counts the logs, and deletes those that are past their time. */
  private async pruneLogs(): Promise<void> {
    const { outcome, policy } = this;
    for await (const log of this.logs()) {
      outcome.logCount += 1;
      outcome.bytes.before += log.bytes;
      const { kind, age } = describeLog(log, this.now);
      const reason = kind !== "other" && expiryOf(kind, age, policy);
      if (reason && !this.references.hasAny(keepersOf(log.name))) await this.removals.deleteLog(log, reason);
    }
  }

  private async makeRoom(): Promise<void> {
    const { storage } = this.runtime;
    const { maxDiskBytes = Infinity } = this.policy;
    if (this.outcome.bytes.before - this.outcome.bytes.freed <= maxDiskBytes) return;
    await this.deleteLooseLogs();
    const kept = logsKeptBy(storage, () => this.logs());
    // The transcripts of the rows that have just gone would be the newest archives.
    for (const name of this.released)
      for (const log of await kept([name])) if (this.excess > 0) await this.deleteForRoom(log);
    for (const tags of [[TAG.synthetic], []]) {
      if (this.excess <= 0) return;
      for await (const classed of this.oldestRows(tags)) {
        const row = await this.removals.removeRow(classed, "disk-budget");
        for (const log of row ? await kept(referencesOf(row)) : []) await this.deleteForRoom(log);
        if (this.excess <= 0) return;
      }
    }
  }

  /** Looks again if some of the oldest could not go, with twice the margin each time. */
  private async deleteLooseLogs(): Promise<void> {
    const tried = new Set<string>();
    for (let margin = 1; this.excess > 0; margin *= 2) {
      const oldest = new OldestLogs(this.excess * margin);
      let looseCount = 0;
      for await (const log of this.logs()) {
        const { kind, age } = describeLog(log, this.now);
        const { name } = log;
        if (kind === "other" || tried.has(name) || this.removals.wasTried(name)) continue;
        if (this.references.hasAny(keepersOf(name))) continue;
        oldest.add(log, age);
        looseCount += 1;
      }
      const picked = oldest.picked();
      for (const log of picked) {
        tried.add(log.name);
        if (this.excess > 0) await this.deleteForRoom(log);
      }
      if (picked.length === looseCount) return;
    }
  }

  /** The storage takes a spoilt time for the oldest, but that is no reason for a row to go first. */
  private async *oldestRows(tags: string[]): AsyncGenerator<ClassedRow> {
    const undated: ClassedRow[] = [];
    for await (const [key, row] of eachRowOldestFirst(this.runtime.storage, tags)) {
      const classed = classify(key, row, this.now);
      if (Number.isFinite(row.updatedAt)) yield classed;
      else undated.push(classed);
    }
    yield* undated;
  }

  private async deleteForRoom(log: LogFacts): Promise<void> {
    if (describeLog(log, this.now).kind !== "other") await this.removals.deleteLog(log, "disk-budget");
  }

  /** The bytes above the mark that the disk budget comes down to. */
  private get excess(): number {
    return this.outcome.bytes.before - this.outcome.bytes.freed - (this.policy.highWaterBytes ?? 0);
  }

  private async *logs(): AsyncGenerator<LogFacts> {
    for await (const log of eachLog(this.runtime.storage)) {
      this.options.signal?.throwIfAborted();
      yield log;
    }
  }
}
