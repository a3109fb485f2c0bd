import { transcriptOf } from "../../conversation/find-log.js";
import { takeRow } from "../../conversation/take-row.js";
import { messageOf } from "../../shared/error.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import { dropIndex, indexLogsOf } from "../../storage/drop-index.js";
import { isReferredTo } from "../../storage/is-referred-to.js";
import type { Lock } from "../../storage/storage.js";
import { allTextsOf } from "../../storage/texts-of.js";
import { originOfLog } from "../../storage/traces.js";
import type { LogFacts } from "../../store/log-class.js";
import { type FileReason, type RowReason, rowBytes } from "../../store/maintenance/policy.js";
import { emptyOutcome, type Outcome } from "../../store/maintenance/report.js";
import type { ClassedRow } from "../../store/row-class.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { archiveName, indexLogName, liveNameOf, resumePointName } from "../../transcript/log-name.js";
import { handOverNotes } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import type { IdleGuard } from "./idle-guard.js";

const STEPS_PER_TICK = 20;

/** Carries out what a pass decides, and keeps its accounts. Unless it `applies`, it takes the same steps and changes nothing. */
export class Removals {
  readonly outcome: Outcome = emptyOutcome();
  /** The rows that have gone, which a dry run still finds in the storage. */
  private readonly gone = new Set<string>();
  /** The logs that were deleted or archived, or could not be. */
  private readonly tried = new Set<string>();
  private readonly transcripts: string[] = [];
  /** The keys whose indexes go once their transcripts have. */
  private readonly unindexed: string[] = [];
  private unflushedKey: string | undefined;
  private steps = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly guard: IdleGuard,
    readonly applies: boolean,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Gives the row, unless it is in use, has changed since it was classed, or was tried before. */
  async removeRow(classed: ClassedRow, reason: RowReason): Promise<SessionEntry | undefined> {
    const { runtime, outcome, applies } = this;
    const { storage } = runtime;
    const { key, sessionId, updatedAt, protection } = classed;
    if (this.gone.has(key) || outcome.inUse.has(key)) return undefined;
    await this.step(this.signal);
    const isUnchanged = (row: SessionEntry): boolean =>
      row.sessionId === sessionId && Object.is(row.updatedAt, updatedAt);
    const row = await storage.getRow(key);
    if (!row) return undefined;
    const remove = async (lock: Lock | undefined): Promise<boolean> => {
      const log = await transcriptOf(storage, row, key).catch((error) => this.fail(sessionId, error));
      if (reason === "missing" && log?.bytes) return false;
      if (applies) await handOverNotes(runtime, key, row);
      if (applies && !(await takeRow(storage, key, isUnchanged, { lock }))) return false;
      if (applies) this.unflushedKey = key;
      if (log) this.transcripts.push(log.name);
      return true;
    };
    if (!isUnchanged(row) || !(await this.guard.withRow(classed, row, remove))) {
      if (await storage.getRow(key)) outcome.inUse.add(key);
      return undefined;
    }
    this.gone.add(key);
    this.unindexed.push(key);
    outcome.removed.push({ key, sessionId, reason });
    if (protection) outcome.protected[protection] = (outcome.protected[protection] ?? 0) - 1;
    this.free(rowBytes(key, row), reason);
    return row;
  }

  wasTried(name: string): boolean {
    return this.tried.has(name);
  }

  isHeld(name: string): Promise<boolean> {
    return isReferredTo(this.runtime.storage, name, this.pretended);
  }

  /** Leaves a log that a row refers to, that is in use, or that has changed since it was listed. */
  async deleteLog(log: LogFacts, reason: FileReason): Promise<void> {
    const { storage } = this.runtime;
    const { name, bytes, modifiedAt } = log;
    await this.step(this.signal);
    if (this.tried.has(name) || (await this.isHeld(name))) return;
    await this.flush();
    const remove = async (): Promise<boolean> => {
      const info = await storage.statLog(name);
      if (info?.bytes !== bytes || info.modifiedAt !== modifiedAt) return false;
      await this.dropResumePoint(name);
      const { key } = await originOfLog(storage, name);
      if (this.applies) await storage.deleteLog(name);
      if (key !== undefined && (await this.isIndexed(key, name))) await this.dropIndex(key);
      return true;
    };
    const isDeleted = await this.guard
      .withLooseLog(log, this.pretended, remove)
      .catch((error) => this.fail(name, error));
    if (!isDeleted) return;
    this.tried.add(name);
    this.outcome.deletedFiles.push({ name, bytes, reason });
    this.free(bytes, reason);
  }

  /** Archives what is left of the removed rows' transcripts, but for any that a row still refers to. */
  async archive(): Promise<void> {
    const { storage, now } = this.runtime;
    await this.flush();
    for (const name of this.transcripts.splice(0)) {
      await this.step(undefined);
      if (this.tried.has(name) || (await this.isHeld(name))) continue;
      this.tried.add(name);
      const archive = archiveName(name, "deleted", now());
      try {
        await this.dropResumePoint(name);
        if (this.applies) await storage.renameLog(name, archive);
        this.outcome.archived.push({ name, archive });
      } catch (error) {
        this.fail(name, error);
      }
    }
    for (const key of this.unindexed.splice(0))
      if (await storage.statLog(indexLogName(key)))
        await this.dropIndex(key).catch((error) => this.fail(indexLogName(key), error));
  }

  private async isIndexed(key: string, log: string): Promise<boolean> {
    const manifest = await allTextsOf(this.runtime.storage, indexLogName(key));
    return manifest.some((line) => line.includes(liveNameOf(log)));
  }

  /** The words of a transcript must not outlast it. What is left is indexed again when it is needed. */
  private async dropIndex(key: string): Promise<void> {
    const { storage, config } = this.runtime;
    const logs = await (this.applies ? dropIndex(storage, key, config.session.writeLock) : indexLogsOf(storage, key));
    for (const { name, bytes } of logs) {
      if (!this.tried.has(name)) this.outcome.bytes.freed += bytes;
      this.tried.add(name);
    }
  }

  private async dropResumePoint(name: string): Promise<void> {
    const { storage } = this.runtime;
    const point = name.endsWith(".jsonl") && (await storage.statLog(resumePointName(name)));
    if (!point || this.tried.has(point.name)) return;
    if (this.applies) await storage.deleteLog(point.name);
    this.tried.add(point.name);
    this.outcome.bytes.freed += point.bytes;
  }

  private get pretended(): ReadonlySet<string> | undefined {
    return this.applies ? undefined : this.gone;
  }

  /** One flush for all the removals so far, so that no power cut brings back a row whose transcript has gone. */
  private async flush(): Promise<void> {
    if (this.unflushedKey === undefined) return;
    await this.runtime.storage.updateRow(this.unflushedKey, (row) => row, { durable: true });
    this.unflushedKey = undefined;
  }

  private free(bytes: number, reason: RowReason | FileReason): void {
    this.outcome.bytes.freed += bytes;
    if (reason === "disk-budget") this.outcome.bytes.freedForRoom += bytes;
  }

  /** One file that cannot be changed must not hold up all those after it. */
  private fail(name: string, error: unknown): undefined {
    this.tried.add(name);
    this.outcome.failed.push({ name, error: messageOf(error) });
  }

  /** The file storage's calls are synchronous underneath, so a long pass has to make way for turns. */
  private async step(signal: AbortSignal | undefined): Promise<void> {
    if (++this.steps % STEPS_PER_TICK === 0) await yieldToLoop();
    signal?.throwIfAborted();
  }
}
