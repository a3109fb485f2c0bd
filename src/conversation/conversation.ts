import type { ModelSpec } from "../budget/model.js";
import type { Frame } from "../budget/sizer.js";
import { buildView, type View } from "../context/view.js";
import { acquire } from "../shared/abort.js";
import { hasCode } from "../shared/error.js";
import { Line } from "../shared/line.js";
import { numberOrZero } from "../shared/numbers.js";
import { randomUUID } from "../shared/platform/crypto.js";
import { Serial } from "../shared/serial.js";
import type { Lock, RowWriteOptions, Snapshot, Storage } from "../storage/storage.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { Draft, Entry, Header } from "../transcript/entry.js";
import { checkSessionId, isSafeSessionId } from "../transcript/log-name.js";
import { CompactionState } from "./compaction-state.js";
import type { Environment } from "./environment.js";
import { findLog } from "./find-log.js";
import { firstFields, headerOf } from "./identity.js";
import { KeyLock } from "./key-lock.js";
import { TranscriptLog } from "./transcript-log.js";
import type { Waiter } from "./waiter.js";

const EMPTY_VIEW = buildView([]);
/** Ends an append that the storage declined. */
const ROW_CHANGED = Symbol("row changed");

/** What storage cannot tell of a conversation, kept when the rest has left memory. */
export type SmallState = Partial<
  Pick<Conversation, "lastModel" | "namedModel" | "lastFrame" | "lastRequestAt" | "cutWindows" | "compaction">
>;

/** What a manager knows of one key: its row, its transcript, and who is waiting to write. */
export class Conversation {
  row: SessionEntry | undefined;
  /** The row as it was last read or written, which can be later than `row`. */
  lastSeenRow: SessionEntry | undefined;
  log: TranscriptLog | undefined;
  /** The model of the latest request in this process. */
  lastModel: ModelSpec | undefined;
  /** Set if its step named it, with the row's override at that time. */
  namedModel: { model: ModelSpec; override: string | undefined } | undefined;
  /** Its system prompt and tools. */
  lastFrame: Frame | undefined;
  /** When it was built. A request that is never answered leaves no entry, yet it may have renewed the cache. */
  lastRequestAt: number | undefined;
  /** By model, the most that its server read of a prompt that it cut. */
  cutWindows: ReadonlyMap<string, number> | undefined;
  /** The turn that is running. */
  holder: Waiter | undefined;
  /** The key was given a row, which maintenance has yet to hear of. */
  hasNewRow = false;
  /** What its first row takes from a parent that its key does not name. */
  descent: Partial<SessionEntry> | undefined;
  readonly turns = new Line();
  /** Keeps messages that are received at the same time in the order of their calls. */
  readonly arrivals = new Serial();
  readonly compaction = new CompactionState();
  readonly keyLock: KeyLock;
  /** Reloads and writes take turns, so that each finds the cache as the last one left it. */
  private readonly io = new Serial();
  /** The storage may hold more than the cache does, as after a write that failed. */
  private inDoubt = false;

  constructor(
    readonly env: Environment,
    readonly key: string,
    smallState?: SmallState,
  ) {
    Object.assign(this, smallState);
    const { storage, writeLock } = env;
    this.keyLock = new KeyLock(
      async (signal, waits) => {
        const acquireTimeoutMs = waits ? writeLock.acquireTimeoutMs : 0;
        const options = { acquireTimeoutMs, staleMs: writeLock.staleMs, signal };
        return storage.lockAndRead?.(key, this.log?.info, options) ?? [await storage.lock(key, options)];
      },
      (snapshot) => this.io.run(() => this.reload(snapshot)),
    );
  }

  get smallState(): SmallState {
    const { lastModel, namedModel, lastFrame, lastRequestAt, cutWindows, compaction } = this;
    return { lastModel, namedModel, lastFrame, lastRequestAt, cutWindows, ...(!compaction.isBlank && { compaction }) };
  }

  /** The log, for work that needs it. A row with an unsafe id or an unreadable log has none, and can only be reset or deleted. */
  get usableLog(): TranscriptLog | undefined {
    if (this.row && !this.log) checkSessionId(this.row.sessionId);
    this.log?.reader.checkReadable();
    return this.log;
  }

  get view(): View {
    return this.usableLog?.view ?? EMPTY_VIEW;
  }

  /** Takes the head of the turns, which the caller then has to leave. Gives a promise if that means a wait. */
  queueUp(signal: AbortSignal | undefined, isUrgent = false, onHead?: () => void): Promise<void> | undefined {
    signal?.throwIfAborted();
    const wait = this.turns.enter(isUrgent, onHead);
    return wait && acquire(wait, signal, () => this.turns.leave());
  }

  /** Frees what is held by work whose request has ended under it, as happens on workerd. */
  freeAbandoned(): void {
    const { holder, compaction } = this;
    if (holder?.relay.hasEnded()) holder.abandon?.();
    if (compaction.background?.relay.hasEnded()) compaction.background.abandon();
  }

  /** The next read or write reloads first. */
  distrustCache(): void {
    this.inDoubt = true;
  }

  /** Drops all that is held of what was said. */
  forget(): void {
    this.row = this.lastSeenRow = this.log = this.lastFrame = this.descent = undefined;
    this.compaction.discard();
    this.compaction.finished.clear();
    this.compaction.notices.length = 0;
    this.distrustCache();
  }

  /** Whether `refresh` would have nothing to do or to wait for. */
  get isCurrent(): boolean {
    return this.io.isIdle && this.keyLock.isHeld && !this.inDoubt;
  }

  /** Catches up with other processes. While the lock is held there is nothing to catch up with. */
  refresh(): Promise<void> {
    return this.io.run(async () => {
      if (!this.keyLock.isHeld || this.inDoubt) await this.reload();
    });
  }

  /** Runs `work` when no other write or reload is under way. */
  async write<T>(lock: Lock, work: () => Promise<T>): Promise<T> {
    const wait = this.io.enter();
    if (wait) await wait;
    try {
      if (this.inDoubt) await this.reload();
      return await work();
    } catch (error) {
      this.inDoubt = true;
      if (hasCode(error, "SESSION_LOST")) this.keyLock.forget(lock);
      throw error;
    } finally {
      this.io.leave();
    }
  }

  /** Call inside `write`. It starts the session if this is its first entry. */
  async append(drafts: readonly Draft[], lock: Lock): Promise<Entry[]> {
    if (drafts.length === 0) return [];
    if (!this.usableLog) {
      await this.updateRow((row) => row);
      await this.reload();
    }
    const { usableLog: log, row } = this;
    // The row was deleted by hand in the instant since it was made.
    if (!log || !row) return this.append(drafts, lock);
    return await log.append(drafts, () => this.headerFor(row), lock);
  }

  /**
   * Changes the row and appends in one write. Gives `undefined`, and does neither, if the storage has no such write or
   * the row is no longer `from`. Call inside `write`.
   */
  async swapRowAndAppend(
    from: SessionEntry,
    changed: SessionEntry,
    drafts: readonly Draft[],
    lock: Lock,
  ): Promise<Entry[] | undefined> {
    const { key, usableLog: log } = this;
    const { storage, now } = this.env;
    if (!log || drafts.length === 0 || from.sessionId !== this.row?.sessionId) return undefined;
    const to = { ...changed, updatedAt: now() };
    const appendLog: Storage["appendLog"] = async (...append) =>
      (await storage.swapRowAndAppend?.({ key, from, to }, ...append)) ?? Promise.reject(ROW_CHANGED);
    try {
      const entries = await log.append(drafts, () => this.headerFor(from), lock, { appendLog });
      this.lastSeenRow = to;
      return entries;
    } catch (error) {
      if (error !== ROW_CHANGED) throw error;
      return undefined;
    }
  }

  /** Reads the row alone, for what reaches it without the lock. */
  async readRow(): Promise<SessionEntry | undefined> {
    this.lastSeenRow = await this.env.storage.getRow(this.key);
    return this.lastSeenRow;
  }

  /** Changes the row, starting a session first if the key has none. */
  async updateRow(change: (row: SessionEntry) => SessionEntry, options: RowWriteOptions = {}): Promise<SessionEntry> {
    const { key } = this;
    const { storage, now } = this.env;
    const stamped = (row: SessionEntry): SessionEntry => ({ ...change(row), updatedAt: now() });
    // Only a new row has to be durable at once, so a key that is thought to have one tries the cheaper write first.
    if (this.lastSeenRow) {
      this.lastSeenRow = await storage.updateRow(key, (row) => row && stamped(row), options);
      if (this.lastSeenRow) return this.lastSeenRow;
    }
    const fresh: SessionEntry = {
      sessionId: randomUUID(),
      updatedAt: now(),
      sessionStartedAt: now(),
      ...firstFields(this),
    };
    const stampedOrFresh = (row: SessionEntry | undefined): SessionEntry => {
      this.hasNewRow ||= !row;
      return stamped(row ?? fresh);
    };
    this.lastSeenRow = await storage.updateRow(key, stampedOrFresh, { ...options, durable: true });
    return this.lastSeenRow ?? fresh;
  }

  /** Changes the row only if it still belongs to the session that is loaded. */
  async noteOnRow(
    change: (row: SessionEntry) => Partial<SessionEntry>,
    options?: RowWriteOptions,
  ): Promise<SessionEntry | undefined> {
    const { storage, now } = this.env;
    const sessionId = this.row?.sessionId;
    const logSeal = this.log?.seal;
    const sealed = logSeal && { logSeal };
    this.lastSeenRow = await storage.updateRow(
      this.key,
      (row) => (row && row.sessionId === sessionId ? { ...row, ...change(row), ...sealed, updatedAt: now() } : row),
      options,
    );
    return this.lastSeenRow;
  }

  /** Keeps a session that is written only from outside turns from looking idle, at one row write a second at most. */
  async touchRow(): Promise<void> {
    if (this.row && this.env.now() - numberOrZero(this.row.updatedAt) >= 1000) await this.noteOnRow(() => ({}));
  }

  headerFor({ sessionId }: Pick<SessionEntry, "sessionId">): Header {
    return headerOf(this, sessionId, this.row);
  }

  /** Reads the row, and the transcript if it has changed. From outside, call it only inside `write`. */
  async reload(snapshot?: Snapshot): Promise<void> {
    const row = snapshot ? snapshot.row : await this.env.storage.getRow(this.key);
    this.log = row && isSafeSessionId(row.sessionId) ? await this.logOf(row, snapshot) : undefined;
    this.row = row;
    this.lastSeenRow = row;
    this.inDoubt = false;
  }

  private async logOf(row: SessionEntry, snapshot: Snapshot | undefined): Promise<TranscriptLog> {
    const { name, info } = await findLog(this.env.storage, row, this.key, snapshot?.log);
    const known = this.log?.name === name ? this.log : undefined;
    const tail = info === snapshot?.log ? snapshot?.tail : undefined;
    if (known && (known.info?.version === info?.version || (await known.readAdded(info, row, tail)))) return known;
    return TranscriptLog.load(this.env, this.key, name, info, row);
  }
}
