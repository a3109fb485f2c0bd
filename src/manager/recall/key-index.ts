import { LRUCache } from "lru-cache";
import { transcriptOf } from "../../conversation/find-log.js";
import { abortable } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { memoByIdentity } from "../../shared/memo.js";
import { type Pace, pacer } from "../../shared/pacer.js";
import { Serial } from "../../shared/serial.js";
import { pause } from "../../storage/pause.js";
import type { Lock, LogInfo } from "../../storage/storage.js";
import { indexLockOf, indexLogName } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { ifUnlocked } from "../maintenance/under-lock.js";
import type { Keyed } from "./chain.js";
import { Extension, StaleIndex } from "./extend.js";
import { gapIn } from "./gap.js";
import { loadIndex, saveIndex } from "./index-store.js";
import { LEAST_STORED_CHARS } from "./out-of-view.js";
import { merged } from "./shards.js";
import { EMPTY, type IndexedLog, isStored, type Snapshot, weightOf } from "./snapshot.js";

const CACHE_BYTES = 64 * 1024 * 1024;
/** What a turn may read to find the gap, and how much of that it indexes itself. */
const TURN = { readChars: 1024 * 1024, indexedChars: 192 * 1024 };
const BATCH_CHARS = 2 * 1024 * 1024;
/** The turn that asked for background work gets its request out first. */
const HEAD_START_MS = 50;

const indexesOf = memoByIdentity(
  (_: Runtime) =>
    new LRUCache<string, KeyIndex>({
      maxSize: CACHE_BYTES,
      sizeCalculation: ({ snapshot }) => Math.min(CACHE_BYTES, weightOf(snapshot)),
    }),
);

export function indexOf(runtime: Runtime, key: string): KeyIndex {
  const known = indexesOf(runtime).get(key);
  const index = known && !known.hasEnded ? known : new KeyIndex(runtime, key);
  indexesOf(runtime).set(key, index);
  return index;
}

const isSameLog = (a: LogInfo | undefined, b: LogInfo | undefined): boolean =>
  a?.name === b?.name && a?.version === b?.version;

const covers = ({ isComplete, logs }: Snapshot, info: LogInfo): boolean =>
  isComplete && isSameLog(logs.at(-1)?.info, info);

/** Keeps one key's index up with its transcripts. */
export class KeyIndex {
  snapshot: Snapshot = EMPTY;
  /** The version of the manifest that was last read or written: `null` for none, and `undefined` before a look. */
  private version: string | null | undefined;
  private readonly updates = new Serial();
  private isPlanned = false;
  private readonly endings: number;

  constructor(
    private readonly runtime: Runtime,
    private readonly key: string,
  ) {
    this.endings = runtime.endings.count;
  }

  get hasEnded(): boolean {
    const { endings } = this.runtime;
    return endings.since(this.endings, "deleted", this.key) || endings.since(this.endings, "erased", this.key);
  }

  /** All of the history, checked against every transcript, however long that takes. */
  complete(keyed: Keyed, info: LogInfo, signal: AbortSignal | undefined): Promise<Snapshot> {
    return abortable(
      this.updates.run(() => this.update(keyed, info, pacer(signal))),
      signal,
    );
  }

  /** As much as can be had without keeping a turn waiting. `serves` may accept an index that is behind. */
  async atHand(
    keyed: Keyed,
    info: LogInfo,
    signal: AbortSignal | undefined,
    serves: (snapshot: Snapshot) => "fully" | "partly" | undefined,
  ): Promise<Snapshot> {
    const isEnough = (): boolean => covers(this.snapshot, info) || serves(this.snapshot) === "fully";
    if (!isEnough() && this.updates.isIdle) await this.updates.run(() => this.reload());
    if (isEnough()) return this.snapshot;
    const known = this.snapshot;
    const pace = pacer(signal);
    const gap = await gapIn(this.runtime, keyed, info, known, { pace, allowance: TURN.readChars });
    // What has not been read may hold a retraction or a branch.
    if (!gap) {
      this.updateLater();
      return serves(known) ? known : EMPTY;
    }
    const next = await this.tidied(await new Extension(gap, pace).next(gap.base, TURN.indexedChars), pace);
    if (this.snapshot === known && this.updates.isIdle) this.keep(next);
    if (!next.isComplete || next.unsavedChars >= LEAST_STORED_CHARS) this.updateLater();
    return next;
  }

  /** Drops an index that has proved wrong. The stored one is used again only once someone has replaced it. */
  discard(): void {
    this.keep(EMPTY);
  }

  /** Completes and stores the index in the background, until the manager is closed. */
  updateLater(): void {
    const { conversations, storage, logger } = this.runtime;
    const { key } = this;
    if (this.isPlanned || conversations.isClosing) return;
    this.isPlanned = true;
    const work = async (_: unknown, signal: AbortSignal): Promise<void> => {
      try {
        await pause(HEAD_START_MS, signal);
        await this.updates.run(async () => {
          this.isPlanned = false;
          const row = await storage.getRow(key);
          const info = row && (await transcriptOf(storage, row, key));
          if (info) await this.update({ key, row }, info, pacer(signal));
        });
      } catch (error) {
        if (error instanceof StaleIndex) this.discard();
        else if (!signal.aborted) logger.warn?.(`Indexing ${key} for recall failed: ${messageOf(error)}`);
      }
    };
    conversations.runAside(key, work, { isOptional: true });
  }

  private async update(keyed: Keyed, info: LogInfo, pace: Pace): Promise<Snapshot> {
    const { runtime } = this;
    if (covers(this.snapshot, info) && (await this.areUnchanged(this.snapshot.logs.slice(0, -1))))
      return this.keep(await this.saved(this.snapshot, pace));
    await this.reload();
    const known = this.snapshot;
    const options = { pace, allowance: Infinity };
    let gap = await gapIn(runtime, keyed, info, known, options);
    // The walk has not seen the transcripts before the one in which it ended.
    if (!(await this.areUnchanged(gap?.base.logs.filter((log) => known.logs.includes(log)) ?? [])))
      gap = await gapIn(runtime, keyed, info, EMPTY, options);
    if (!gap) return EMPTY;
    const extension = new Extension(gap, pace);
    let snapshot = gap.base;
    while (!snapshot.isComplete) {
      snapshot = this.keep(await this.saved(await extension.next(snapshot, BATCH_CHARS), pace));
      if (this.hasEnded) return this.keep(EMPTY);
    }
    return snapshot;
  }

  private async reload(): Promise<void> {
    const { runtime, key } = this;
    const version = (await runtime.storage.statLog(indexLogName(key)))?.version ?? null;
    if (version === this.version) return;
    this.keep(version === null ? EMPTY : await loadIndex(runtime, key, this.snapshot));
    this.version = version;
  }

  /** Stores it, if enough is new. A storage that is busy or cannot be written to costs only time. */
  private async saved(snapshot: Snapshot, pace: Pace): Promise<Snapshot> {
    const { runtime, key } = this;
    const save = async (lock: Lock): Promise<Snapshot | undefined> => {
      // Whoever removes a transcript takes this lock afterwards, so nothing is stored of one that has gone.
      const infos = await Promise.all(snapshot.logs.map(({ info }) => runtime.storage.statLog(info.name)));
      if (infos.includes(undefined)) return undefined;
      const stored = await saveIndex(runtime, key, snapshot, { lock, pace });
      this.version = stored.version;
      return stored.snapshot;
    };
    try {
      const isDue = snapshot.unsavedChars >= LEAST_STORED_CHARS;
      const stored = isDue && (await ifUnlocked(runtime, indexLockOf(key), save));
      if (stored) return stored;
    } catch (error) {
      if (error instanceof StaleIndex) throw error;
      await pace();
      runtime.logger.warn?.(`The recall index of ${key} could not be stored: ${messageOf(error)}`);
    }
    return this.tidied(snapshot, pace);
  }

  /** Merges the segments that are only in memory. */
  private async tidied(snapshot: Snapshot, pace: Pace): Promise<Snapshot> {
    const stored = snapshot.segments.filter(({ terms }) => isStored(terms)).length;
    const segments = await merged(this.runtime, snapshot.segments, stored, pace);
    return segments.length < snapshot.segments.length ? { ...snapshot, segments } : snapshot;
  }

  private async areUnchanged(logs: readonly IndexedLog[]): Promise<boolean> {
    const now = await Promise.all(logs.map(({ info }) => this.runtime.storage.statLog(info.name)));
    return logs.every(({ info }, at) => isSameLog(info, now[at]));
  }

  private keep(snapshot: Snapshot): Snapshot {
    if (snapshot === this.snapshot) return snapshot;
    this.snapshot = snapshot;
    // The cache weighs an entry only when it is new.
    const indexes = indexesOf(this.runtime);
    if (indexes.peek(this.key) === this && indexes.delete(this.key)) indexes.set(this.key, this);
    return snapshot;
  }
}
