import { buildView, extendView, type View } from "../context/view.js";
import { hasCode, ThreadkeepError } from "../shared/error.js";
import { sumOf } from "../shared/numbers.js";
import { yieldToLoop } from "../shared/platform/event-loop.js";
import type { Lock, LogInfo, LogLine, Storage } from "../storage/storage.js";
import { textsOf } from "../storage/texts-of.js";
import type { SessionEntry } from "../store/session-entry.js";
import {
  type Draft,
  type Entry,
  type Header,
  isUnknownType,
  newEntryId,
  TRANSCRIPT_VERSION,
} from "../transcript/entry.js";
import { archiveName } from "../transcript/log-name.js";
import { linesWithMasks } from "../transcript/mask.js";
import { retractionOf } from "../transcript/own-entries.js";
import { asEntry, parseRecord } from "../transcript/parse-line.js";
import type { Environment } from "./environment.js";
import { LiveBranch } from "./live-branch.js";
import { type LogSeal, unbrokenSince } from "./log-seal.js";
import { ResumePoint } from "./resume-point.js";
import { readGrowth } from "./transcript-growth.js";
import { TranscriptReader } from "./transcript-reader.js";

/** Making such a line and writing it each take long enough to let other work in between. */
const HUGE_LINE = 1024 * 1024;

type Appender = Pick<Storage, "appendLog">;

/** One transcript, with its live branch in memory. The caller holds the lock for writes, and makes one at a time. */
export class TranscriptLog {
  private cachedView: View | undefined;
  private hasAppended = false;

  private constructor(
    private readonly env: Environment,
    private readonly key: string,
    public reader: TranscriptReader,
    private readonly reopen: () => Promise<TranscriptReader>,
    /** As of the last read or write. `undefined` while the file does not exist. */
    public info: LogInfo | undefined,
    private live: LiveBranch,
    private point: ResumePoint,
    /** From this version to `info`, lines were only added. */
    private since: string | undefined,
  ) {}

  /** `info` is taken before the reading, so that a write which races with it shows up as a change. */
  static async load(
    env: Environment,
    key: string,
    name: string,
    info: LogInfo | undefined,
    row?: SessionEntry,
  ): Promise<TranscriptLog> {
    const { storage, onDamage, logger } = env;
    const report = (problem: string): void => {
      logger.warn?.(`The transcript ${storage.locate(name)} is damaged. ${problem}`);
      onDamage({ key, transcript: storage.locate(name), problem });
    };
    const open = (): Promise<TranscriptReader> => TranscriptReader.open(storage, name, report);
    const reader = info ? await open() : TranscriptReader.ofMissing(storage, name, report);
    const point = new ResumePoint(env, key, name);
    const live = info ? await readLive(reader, point, info) : new LiveBranch(name, [], null, 0);
    return new TranscriptLog(env, key, reader, open, info, live, point, info && unbrokenSince(info, row));
  }

  /** Reads only the lines that were added to give `info`. False if the change is more than that, and needs a `load`. */
  async readAdded(info: LogInfo | undefined, row: SessionEntry, tail?: LogLine[]): Promise<boolean> {
    const { reader, live, point, name } = this;
    if (!info || !this.info || reader.upgraded || (reader.wasBlank && !this.hasAppended)) return false;
    const { storage } = this.env;
    const since = unbrokenSince(info, row);
    const hasOnlyGrown =
      (await point.vouchesFor(info)) ??
      storage.hasOnlyGrown?.(this.info, info) ??
      (since === this.since || since === this.info.version);
    if (!hasOnlyGrown || !(await readGrowth(storage, name, live, info.bytes - this.info.bytes, tail))) return false;
    this.info = info;
    this.since = since;
    return true;
  }

  /** For the row, so that other workers need read only the new lines. */
  get seal(): LogSeal | undefined {
    const { since, info } = this;
    return since === undefined || !info || this.env.storage.hasOnlyGrown ? undefined : { since, version: info.version };
  }

  /** From the last compaction's first kept entry to the leaf. Entries whose content is out of view are slim. */
  get branch(): readonly Entry[] {
    return this.live.entries;
  }

  /** The parent of the next entry. */
  get tip(): string | null {
    return this.live.tip;
  }

  get name(): string {
    return this.reader.name;
  }

  get view(): View {
    this.cachedView ??= buildView(this.branch);
    if (this.cachedView.branch !== this.branch) this.cachedView = extendView(this.cachedView, this.branch);
    return this.cachedView;
  }

  /** Roughly the memory that it holds, in bytes. */
  get weight(): number {
    const source = this.reader.upgraded ? (this.info?.bytes ?? 0) : 0;
    return 3 * (source + this.live.chars);
  }

  /** Chains the drafts to the tip. A side entry hangs from the parent that it names and leaves the branch as it is. */
  async append(
    drafts: readonly Draft[],
    header: () => Header,
    lock: Lock,
    via: Appender = this.env.storage,
  ): Promise<Entry[]> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.appendAtTip(drafts, header, lock, via);
      } catch (error) {
        if (!hasCode(error, "LOG_CHANGED") || attempt === 5) throw error;
        await this.catchUp();
      }
    }
  }

  private async appendAtTip(
    drafts: readonly Draft[],
    header: () => Header,
    lock: Lock,
    via: Appender,
  ): Promise<Entry[]> {
    const { now } = this.env;
    if (this.reader.upgraded) await this.catchUp();
    const timestamp = new Date(now()).toISOString();
    let parentId = drafts[0]?.parentId === undefined ? this.tip : drafts[0].parentId;
    const entries = drafts.map((draft) => {
      const entry = placed(draft, parentId, timestamp);
      parentId = entry.id;
      return entry;
    });
    const goesOn = entries[0]?.parentId === this.tip || entries.every(({ appendMode }) => appendMode === "side");
    const lines = linesWithMasks(entries, entries.some(retractionOf) ? await this.branchWithRetracted(entries) : []);
    if (lines.some(({ length }) => length > HUGE_LINE)) await yieldToLoop();
    await this.makeWritable(lock);
    if (this.reader.wasBlank && !this.hasAppended) lines.unshift(JSON.stringify(header()));
    this.info = await via.appendLog(this.name, lines, { lock, ifUnchanged: this.info ?? null });
    this.hasAppended = true;
    this.since ??= this.info.version;
    this.live.extend(
      entries,
      sumOf(lines, ({ length }) => length),
    );
    // A branch that starts elsewhere is not the one in memory, so its point has to go stale.
    if (goesOn) await this.point.keepUp(this.live, this.info, lock);
    return entries;
  }

  /** The branch, after the entries that these retract and that the file has elsewhere. */
  private async branchWithRetracted(unwritten: readonly Entry[]): Promise<Entry[]> {
    const sought = new Set(unwritten.flatMap((entry) => retractionOf(entry)?.ids ?? []));
    for (const { id } of [...this.branch, ...unwritten]) sought.delete(id);
    const found: Entry[] = [];
    for await (const batch of sought.size > 0 ? this.reader.backward(undefined) : []) {
      for (const { text, position } of batch) {
        const entry = asEntry(parseRecord(text), position);
        if (entry && sought.delete(entry.id)) found.push(entry);
      }
      if (sought.size === 0) break;
    }
    return [...found, ...this.branch];
  }

  /** People and OpenClaw do not take our lock. Our next entry has to follow what they wrote, or it would cut that off. */
  private async catchUp(): Promise<void> {
    const info = await this.env.storage.statLog(this.name);
    if (info?.version === this.info?.version) return;
    const reader = await this.reopen();
    const point = new ResumePoint(this.env, this.key, this.name);
    Object.assign(this, { live: await readLive(reader, point, info), point, reader, info, hasAppended: false });
    this.since = info?.version;
  }

  private async makeWritable(lock: Lock): Promise<void> {
    const { storage, now } = this.env;
    const { header, upgraded } = this.reader;
    this.reader.checkReadable();
    if (upgraded) {
      await storage.writeLog(archiveName(this.name, "bak", now()), textsOf(storage, this.name), { lock });
      this.info = await storage.writeLog(this.name, upgraded, { lock });
      this.since = this.info.version;
      this.reader = await this.reopen();
    } else if (header && header.version !== 2 && header.version !== TRANSCRIPT_VERSION) {
      throw new ThreadkeepError(
        "TRANSCRIPT_VERSION",
        `${storage.locate(this.name)} has format version ${JSON.stringify(header.version)}, which this release can read ` +
          "but not add to. Reset the session, or go on with the program that wrote it.",
      );
    }
  }
}

/** Its place in the tree comes first on its line, and wins over any that the draft has. */
function placed(draft: Draft, parentId: string | null, timestamp: string): Entry {
  const { type, id = newEntryId() } = draft;
  const place = { type, id, parentId, timestamp };
  return { ...place, ...draft, id, parentId } as Entry;
}

async function readLive(reader: TranscriptReader, point: ResumePoint, info: LogInfo | undefined): Promise<LiveBranch> {
  const resumed = await point.load(info);
  if (resumed) return resumed;
  const { entries, lastStored, chars } = await reader.branch({ slim: true });
  // Chaining through an entry of unknown type keeps it on the branch for the programs that do know it.
  const isLink =
    lastStored && isUnknownType(lastStored) && lastStored.appendMode !== "side" && lastStored.parentId !== undefined;
  return new LiveBranch(reader.name, entries, (isLink ? lastStored : entries.at(-1))?.id ?? null, chars);
}
