import type { Lock } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import { describeLog, type LogFacts, referredToBy } from "../../store/log-class.js";
import { runKeyOf } from "../../store/parse-key.js";
import { owesDelivery } from "../../store/pending.js";
import type { ClassedRow } from "../../store/row-class.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Header } from "../../transcript/entry.js";
import { isNamedForSession } from "../../transcript/log-name.js";
import { asHeader, parseRecord } from "../../transcript/parse-line.js";
import type { Runtime } from "../core/runtime.js";
import { ifUnlocked } from "../core/under-lock.js";

type Work = (lock: Lock | undefined) => Promise<boolean>;

/** Runs work only on what nobody is using, in this process or another. It never waits, and gives false if it cannot. */
export class IdleGuard {
  constructor(
    private readonly runtime: Runtime,
    /** Whether the caller wants this key kept. */
    private readonly isActive: (key: string) => boolean,
    /** False for a dry run on a store that may only be read, which cannot see what other processes use. */
    private readonly canLock: boolean,
  ) {}

  async withRow({ key, jobKey }: ClassedRow, row: SessionEntry, work: Work): Promise<boolean> {
    if (this.isActive(key) || owesDelivery(row) || this.runtime.conversations.isInUse(key)) return false;
    if (jobKey === undefined) return this.withLock(key, work);
    if (this.isActive(jobKey) && (await this.runtime.storage.getRow(jobKey))?.sessionId === row.sessionId) return false;
    return this.withLock(jobKey, () => this.withLock(key, work));
  }

  /**
   * For a log that no row referred to. A new transcript is written before its row, under the lock of the key that its
   * header names. With that lock in hand, either the row names it by now or none ever will. `gone` are the keys whose
   * rows a dry run has only pretended to remove.
   */
  async withLooseLog(
    log: LogFacts,
    gone: ReadonlySet<string> | undefined,
    work: () => Promise<boolean>,
  ): Promise<boolean> {
    const { storage, now } = this.runtime;
    if (describeLog(log, now()).kind !== "transcript") return work();
    const header = await this.headerOf(log.name);
    // The host may keep a JSONL file of its own in the folder.
    if (!header) return isNamedForSession(log.name) && work();
    const key = header.threadkeep?.key;
    if (typeof key !== "string") return work();
    return this.withLock(key, async () => {
      const keys = [key, runKeyOf(key, header.id)].filter((one) => !gone?.has(one));
      const rows = await Promise.all(keys.map((one) => storage.getRow(one)));
      return !referredToBy(rows.flatMap((row) => row ?? []))(log.name) && work();
    });
  }

  private async headerOf(name: string): Promise<Header | undefined> {
    for await (const text of textsOf(this.runtime.storage, name)) return asHeader(parseRecord(text));
    return undefined;
  }

  private async withLock(key: string, work: Work): Promise<boolean> {
    if (!this.canLock) return work(undefined);
    return (await ifUnlocked(this.runtime, key, work)) ?? false;
  }
}
