import { setImmediate } from "node:timers/promises";
import { transcriptOf } from "../../conversation/find-log.js";
import { takeRow } from "../../conversation/take-row.js";
import { messageOf } from "../../shared/error.js";
import type { Lock } from "../../storage/storage.js";
import { referredToBy } from "../../store/maintenance/log-class.js";
import { planMaintenance } from "../../store/maintenance/plan.js";
import type { FileRemoval, Inventory, Policy, RowRemoval } from "../../store/maintenance/plan-types.js";
import type { Outcome } from "../../store/maintenance/report.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { archiveName, resumePointName } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import type { IdleGuard } from "./idle-guard.js";

const MOST_REPLANS = 8;
const STEPS_PER_TICK = 20;
/** A pass with more steps than this is a long one. */
const SHORT_PASS_STEPS = 500;

/** One pass of maintenance over an inventory. Unless it `applies`, it goes through the same steps and changes nothing. */
export class Sweep {
  private readonly outcome: Outcome = { rows: [], files: [], archived: [], inUse: [], failed: [] };
  private readonly spared = { keys: new Set<string>(), logs: new Set<string>() };
  private steps = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly guard: IdleGuard,
    private readonly inventory: Inventory,
    private readonly applies: boolean,
    private readonly signal: AbortSignal | undefined,
    /** Called at each step of a pass that has proved long. */
    private readonly whileLong: () => void,
  ) {}

  async run(policy: Policy): Promise<Outcome> {
    const files = await this.removeRows(policy).catch(async (error) => {
      // Even after an abort, the rows that have gone get their archives.
      await this.clearFiles([]).catch(() => {});
      throw error;
    });
    await this.clearFiles(files);
    this.signal?.throwIfAborted();
    return { ...this.outcome, inUse: [...this.spared.keys] };
  }

  /**
   * Plans again whenever something turns out to be in use, so that the next oldest goes in its place. Sparing one thing
   * never saves another, so each plan extends the last. Gives the files that are to go.
   */
  private async removeRows(policy: Policy): Promise<FileRemoval[]> {
    const { guard, inventory, spared } = this;
    const tried = { keys: new Set<string>(), logs: new Set<string>() };
    let isHeld: ((name: string) => boolean) | undefined;
    for (let round = 0; ; round++) {
      const known = spared.keys.size + spared.logs.size;
      const { rows, files } = planMaintenance(inventory, policy, spared);
      for (const removal of rows.filter(({ key }) => !tried.keys.has(key))) {
        tried.keys.add(removal.key);
        await this.removeRow(removal);
      }
      for (const log of files.filter(({ name }) => !tried.logs.has(name))) {
        tried.logs.add(log.name);
        await this.step(this.signal);
        isHeld ??= referredToBy(inventory.rows.map(({ row }) => row));
        if (!isHeld(log.name) && !(await guard.withLooseLog(log, async () => true))) spared.logs.add(log.name);
      }
      if (spared.keys.size + spared.logs.size === known || round === MOST_REPLANS)
        return files.filter(({ name }) => !spared.logs.has(name));
    }
  }

  private async removeRow(removal: RowRemoval): Promise<void> {
    const { storage } = this.runtime;
    const { key, row, reason } = removal;
    const isUnchanged = ({ sessionId, updatedAt }: SessionEntry): boolean =>
      sessionId === row.sessionId && Object.is(updatedAt, row.updatedAt);
    const remove = async (lock: Lock): Promise<boolean> => {
      if (reason === "missing" && (await transcriptOf(storage, row, key))?.bytes) return false;
      return !this.applies || (await takeRow(storage, key, isUnchanged, { lock })) !== undefined;
    };
    await this.step(this.signal);
    if (await this.guard.withRow(removal, remove)) this.outcome.rows.push(removal);
    else if (await storage.getRow(key)) this.spared.keys.add(key);
  }

  /** Deletes these files and archives the removed rows' transcripts, but for any that a row still refers to. */
  private async clearFiles(files: readonly FileRemoval[]): Promise<void> {
    const { storage, now } = this.runtime;
    const { outcome, applies } = this;
    if (outcome.rows.length + files.length === 0) return;
    const isHeld = referredToBy(await this.remainingRows());
    const handled = new Set<string>();
    for (const file of files.filter(({ name }) => !isHeld(name))) {
      if (this.signal?.aborted) break;
      await this.onFile(file.name, async () => {
        if (applies && !(await this.guard.withLooseLog(file, () => this.deleteIfUnchanged(file)))) return;
        outcome.files.push(file);
        handled.add(file.name);
      });
    }
    for (const { key, row } of outcome.rows) {
      await this.onFile(row.sessionId, async () => {
        const name = (await transcriptOf(storage, row, key))?.name;
        if (name === undefined || handled.has(name) || isHeld(name)) return;
        handled.add(name);
        const archive = archiveName(name, "deleted", now());
        if (applies) await storage.deleteLog(resumePointName(name));
        if (applies) await storage.renameLog(name, archive);
        outcome.archived.push({ name, archive });
      });
    }
  }

  private async remainingRows(): Promise<SessionEntry[]> {
    const { storage } = this.runtime;
    const last = this.outcome.rows.at(-1);
    if (!this.applies) {
      const gone = new Set(this.outcome.rows.map(({ key }) => key));
      return this.inventory.rows.filter(({ key }) => !gone.has(key)).map(({ row }) => row);
    }
    // One flush for all the removals, so that no power cut brings back a row whose transcript has gone.
    if (last) await storage.updateRow(last.key, (row) => row, { durable: true });
    return (await storage.listRows()).map(([, row]) => row);
  }

  private async deleteIfUnchanged({ name, bytes, modifiedAt }: FileRemoval): Promise<boolean> {
    const { storage } = this.runtime;
    const info = await storage.statLog(name);
    if (info?.bytes !== bytes || info.modifiedAt !== modifiedAt) return false;
    if (name.endsWith(".jsonl")) await storage.deleteLog(resumePointName(name));
    await storage.deleteLog(name);
    return true;
  }

  /** One file that cannot be changed must not hold up all those after it. */
  private async onFile(name: string, work: () => Promise<void>): Promise<void> {
    await this.step(undefined);
    await work().catch((error) => this.outcome.failed.push({ name, error: messageOf(error) }));
  }

  /** The file storage's calls are synchronous underneath, so a long pass has to make way for turns. */
  private async step(signal: AbortSignal | undefined): Promise<void> {
    if (++this.steps % STEPS_PER_TICK === 0) await setImmediate();
    if (this.steps > SHORT_PASS_STEPS) this.whileLong();
    signal?.throwIfAborted();
  }
}
