import { warn } from "../../conversation/environment.js";
import { transcriptOf } from "../../conversation/find-log.js";
import type { Handle } from "../../conversation/handle.js";
import { abortable } from "../../shared/abort.js";
import { hasCode, messageOf } from "../../shared/error.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import { Serial } from "../../shared/serial.js";
import { deletesText, type Policy, rowBytes } from "../../store/maintenance/policy.js";
import { type CleanupReport, reportOf } from "../../store/maintenance/report.js";
import { protectionOf } from "../../store/row-class.js";
import { TAG } from "../../store/tags.js";
import { handOverNotes, notesKeyOf } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import { automaticPolicy, type CleanupOptions, checkCleanupOptions, cleanupPolicy } from "./cleanup-options.js";
import { IdleGuard } from "./idle-guard.js";
import { Schedule } from "./schedule.js";
import { ifUnlocked, underLock } from "./under-lock.js";

/** Two passes at once would take each other's locks for use, and remove newer sessions in place of those. */
const PASS_LOCK = "threadkeep:maintenance";

/** Cron and hook keys are stored with or without their agent, and both spellings name one session. */
const shortSpelling = (key: string): string => key.replace(/^agent:[^:]+:(?=cron:|hook:)/, "");

/** Keeps a store within its limits, when asked and after writes. */
export class Maintenance {
  private readonly passes = new Serial();
  private readonly policy: Policy;
  private readonly schedule: Schedule;
  /** No automatic pass removes the session that was written last. */
  private latestKey: string | undefined;
  private writes = 0;
  private isMaintaining = false;

  constructor(private readonly runtime: Runtime) {
    this.policy = automaticPolicy(runtime.config);
    this.schedule = new Schedule(this.policy);
  }

  async cleanup(given: CleanupOptions = {}): Promise<CleanupReport> {
    const options = checkCleanupOptions(given);
    options.signal?.throwIfAborted();
    const done = this.runtime.conversations.startWork();
    return abortable(this.passes.run(() => this.requestedPass(options)).finally(done), options.signal);
  }

  /** Call it once the key is unlocked. What it has to do goes on in the background, where `settle` and `close` wait for it. */
  afterWrite({ key, conversation: { row } }: Handle, isNewRow: boolean): void {
    const { runtime, schedule } = this;
    this.latestKey = key;
    this.writes += 1;
    if (isNewRow && !protectionOf(key)) schedule.noteSyntheticRow();
    if (runtime.workspace && notesKeyOf(runtime, key, row) !== key)
      this.aside(key, () => handOverNotes(runtime, key, row));
    if (this.policy.maxDiskBytes !== undefined) {
      this.aside(key, async (signal) => {
        const log = row && (await transcriptOf(runtime.storage, row, key));
        schedule.noteBytes(row && isNewRow ? rowBytes(key, row) : 0, log);
        await this.maintain(signal);
      });
    } else if (this.isDue()) this.aside(key, (signal) => this.maintain(signal));
  }

  private aside(key: string, work: (signal: AbortSignal) => Promise<void>): void {
    const { conversations, logger, storage } = this.runtime;
    conversations.runAside(key, (_, signal) =>
      work(signal).catch((error) => {
        if (!signal.aborted)
          warn(logger, `Maintenance of ${storage.locate()} failed, and will be tried again: ${messageOf(error)}`);
      }),
    );
  }

  private isDue(): boolean {
    return !this.isMaintaining && this.schedule.isDue(this.runtime.now());
  }

  /** Only a write brings on another pass, so this ends once the writes do. */
  private async maintain(signal: AbortSignal): Promise<void> {
    for (let seen = 0; seen < this.writes && this.isDue(); ) {
      this.isMaintaining = true;
      const pass = async (): Promise<void> => {
        // The write resolves first, even on a storage that is synchronous underneath.
        await yieldToLoop();
        signal.throwIfAborted();
        seen = this.writes;
        await this.automaticPass(signal);
      };
      await this.passes.run(pass).finally(() => {
        this.isMaintaining = false;
      });
    }
  }

  private async automaticPass(signal: AbortSignal): Promise<void> {
    const { runtime, schedule, policy } = this;
    schedule.started(runtime.now());
    if (!deletesText(policy) && (await runtime.storage.findRows({ tags: [TAG.synthetic], limit: 1 })).length === 0)
      return schedule.foundNothing();
    const guard = new IdleGuard(runtime, (key) => key === this.latestKey, true);
    const report = await ifUnlocked(runtime, PASS_LOCK, () => this.sweep(policy, guard, { signal }));
    if (!report) return schedule.putOff();
    schedule.finished(report);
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

  private async requestedPass(options: CleanupOptions): Promise<CleanupReport> {
    const { runtime } = this;
    const active = options.activeKey && shortSpelling(options.activeKey);
    let hasBegun = false;
    const pass = (canLock: boolean): Promise<CleanupReport> => {
      hasBegun = true;
      const guard = new IdleGuard(runtime, (key) => shortSpelling(key) === active, canLock);
      return this.sweep(cleanupPolicy(runtime.config, options), guard, options);
    };
    // A lock would create the folder of a store that does not exist.
    const { storage } = runtime;
    if ((await storage.findRows({ limit: 1 })).length + (await storage.findLogs({ limit: 1 })).length === 0)
      return pass(true);
    return underLock(runtime, PASS_LOCK, options.signal, () => pass(true)).catch((error) => {
      // A store that may only be read gives no locks, and a dry run can do without them.
      if (hasBegun || !options.dryRun || !hasCode(error, "STORAGE_FAILED")) throw error;
      return pass(false);
    });
  }

  private async sweep(policy: Policy, guard: IdleGuard, options: CleanupOptions): Promise<CleanupReport> {
    const { runtime } = this;
    const { dryRun = false, signal } = options;
    const applied = !dryRun && policy.mode === "enforce";
    const [{ Removals }, { Sweep }] = await Promise.all([import("./removals.js"), import("./sweep.js")]);
    const removals = new Removals(runtime, guard, applied, signal);
    const outcome = await new Sweep(runtime, policy, removals, { dryRun, signal }).run();
    const agentId = runtime.addressOf({ main: true }).parsed.agentId ?? "main";
    return reportOf({ agentId, storePath: runtime.storage.locate(), dryRun, applied }, policy, outcome);
  }
}
