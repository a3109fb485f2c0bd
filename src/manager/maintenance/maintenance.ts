import { warn } from "../../conversation/environment.js";
import { transcriptOf } from "../../conversation/find-log.js";
import type { Handle } from "../../conversation/handle.js";
import { abortable } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { Serial } from "../../shared/serial.js";
import { rowBytes } from "../../store/maintenance/disk-usage.js";
import { deletesText } from "../../store/maintenance/plan.js";
import type { Inventory, Policy } from "../../store/maintenance/plan-types.js";
import { type CleanupReport, reportOf } from "../../store/maintenance/report.js";
import { classify, protectionOf } from "../../store/maintenance/row-class.js";
import { handOverNotes } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import { automaticPolicy, type CleanupOptions, checkCleanupOptions, cleanupPolicy } from "./cleanup-options.js";
import { IdleGuard } from "./idle-guard.js";
import { Schedule } from "./schedule.js";
import { Sweep } from "./sweep.js";
import { ifUnlocked, underLock } from "./under-lock.js";

/** Two passes at once would take each other's locks for use, and remove newer sessions in place of those. */
const PASS_LOCK = "threadkeep:maintenance";

/** Cron and hook keys are stored with or without their agent, and both spellings name one session. */
const shortSpelling = (key: string): string => key.replace(/^agent:[^:]+:(?=cron:|hook:)/, "");

/** Keeps a store within its limits, when asked and after writes. */
export class Maintenance {
  private readonly passes = new Serial();
  /** The writes that are waiting for a pass. No pass removes their keys. */
  private readonly waiting = new Map<string, number>();
  /** Each lets one of those writes resolve before its pass is over. */
  private readonly releases = new Set<() => void>();
  private readonly policy: Policy;
  private readonly schedule: Schedule;

  constructor(private readonly runtime: Runtime) {
    this.policy = automaticPolicy(runtime.config);
    this.schedule = new Schedule(this.policy);
  }

  async cleanup(given: CleanupOptions = {}): Promise<CleanupReport> {
    const options = checkCleanupOptions(given);
    options.signal?.throwIfAborted();
    const policy = cleanupPolicy(this.runtime.config, options);
    const done = this.runtime.conversations.startWork();
    const pass = async (): Promise<CleanupReport> => this.sweep(await this.takeInventory(true), policy, options);
    // A lock would create the folder of a store that does not exist.
    const lockAndPass = async (): Promise<CleanupReport> =>
      (await this.runtime.storage.listRows()).length === 0
        ? pass()
        : underLock(this.runtime, PASS_LOCK, options.signal, pass);
    return abortable(this.passes.run(lockAndPass).finally(done), options.signal);
  }

  /** Call it once the key is unlocked. It never throws, and never removes that key. Only `close` waits out a long pass. */
  afterWrite(handle: Handle, isNewRow: boolean): Promise<void> {
    return new Promise((release) => {
      this.releases.add(release);
      void handle
        .run(() => this.maintainAfter(handle.key, isNewRow))
        .then(() => {
          this.releases.delete(release);
          release();
        });
    });
  }

  private async maintainAfter(key: string, isNewRow: boolean): Promise<void> {
    const { runtime, schedule, waiting } = this;
    waiting.set(key, (waiting.get(key) ?? 0) + 1);
    try {
      await this.noteWrite(key, isNewRow);
      if (schedule.isDue(runtime.now())) await this.passes.run(() => this.passIfDue());
    } catch (error) {
      warn(
        runtime.logger,
        `Maintenance of ${runtime.storage.locate()} failed, and will be tried again: ${messageOf(error)}`,
      );
    } finally {
      const others = (waiting.get(key) ?? 1) - 1;
      if (others > 0) waiting.set(key, others);
      else waiting.delete(key);
    }
  }

  private async noteWrite(key: string, isNewRow: boolean): Promise<void> {
    const { storage } = this.runtime;
    if (isNewRow && !protectionOf(key)) this.schedule.noteSyntheticRow();
    const row = this.policy.maxDiskBytes === undefined ? undefined : await storage.getRow(key);
    if (row) this.schedule.noteBytes(isNewRow ? rowBytes({ key, row }) : 0, await transcriptOf(storage, row, key));
  }

  private async passIfDue(): Promise<void> {
    if (this.schedule.isDue(this.runtime.now())) await ifUnlocked(this.runtime, PASS_LOCK, () => this.automaticPass());
  }

  private async automaticPass(): Promise<void> {
    const { runtime, schedule, policy } = this;
    schedule.started(runtime.now());
    const inventory = await this.takeInventory(deletesText(policy));
    const report = await this.sweep(inventory, policy, {});
    schedule.finished(inventory, report);
    const { storePath, removed, deletedFiles, failed } = report;
    if (failed[0])
      warn(runtime.logger, `Maintenance could not change ${failed.length} files. The first: ${failed[0].error}`);
    if (!report.wouldMutate) return;
    runtime.events.emit("maintenance", { report });
    if (report.applied) return;
    warn(
      runtime.logger,
      `Maintenance would remove ${removed.length} sessions and delete ${deletedFiles.length} files from ${storePath}. ` +
        'To let it, set session.maintenance.mode to "enforce" or call cleanup({ enforce: true }).',
    );
  }

  /** Logs come first, so that a session which begins in between does not look like a transcript without a row. */
  private async takeInventory(withLogs: boolean): Promise<Inventory> {
    const { storage } = this.runtime;
    const logs = withLogs ? await storage.listLogs() : [];
    const rows = await storage.listRows();
    const now = this.runtime.now();
    return { now, logs, rows: rows.map(([key, row]) => classify(key, row, now)) };
  }

  private async sweep(inventory: Inventory, policy: Policy, options: CleanupOptions): Promise<CleanupReport> {
    const { runtime, waiting } = this;
    const { dryRun = false, activeKey, signal } = options;
    const active = activeKey && shortSpelling(activeKey);
    const guard = new IdleGuard(runtime, (key) => waiting.has(key) || shortSpelling(key) === active);
    const applied = !dryRun && policy.mode === "enforce";
    const releaseWrites = (): void => {
      for (const release of this.releases) release();
    };
    // Done for every row, since one may be removed by hand or by the command line, which knows no workspace.
    if (runtime.workspace && !dryRun) for (const { key, row } of inventory.rows) await handOverNotes(runtime, key, row);
    const outcome = await new Sweep(runtime, guard, inventory, applied, signal, releaseWrites).run(policy);
    const agentId = runtime.addressOf({ main: true }).parsed.agentId ?? "main";
    return reportOf({ agentId, storePath: runtime.storage.locate(), dryRun, applied }, inventory, policy, outcome);
  }
}
