import { ThreadkeepError } from "../../shared/error.js";
import { unref } from "../../shared/timers.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { unstorableRow } from "../rules.js";
import type { RowChange, RowWriteOptions } from "../storage.js";
import { fold } from "./fold.js";
import type { Folder } from "./folder.js";
import { Journal } from "./journal.js";
import { type HeldLock, heldLock, type Locks } from "./locks.js";
import { JOURNAL, STORE, STORE_LOCK } from "./names.js";
import type { RowIndex } from "./row-index.js";
import { diffRows, isRow } from "./row-patch.js";
import { StoreView } from "./store-view.js";

export const LOCK_LIMITS = { acquireTimeoutMs: 60_000, staleMs: 30_000 };
const SUBJECT = "the store";
const STALL_MS = 500;
const FOLD_DELAY_MS = 1000;
const MAX_FOLD_DELAY_MS = 60_000;
/** A second more for each megabyte keeps folding a small share of the time, whatever the store's size. */
const STORE_BYTES_PER_MS = 1000;
const JOURNAL_ALLOWANCE_BYTES = 8 * 1024 * 1024;

type MaybePromise<T> = T | Promise<T>;

/** Checking a lock costs a system call, and only a process that was stalled can have lost a young one. */
const mayHaveStalled = (lockedAt: number): boolean => Date.now() - lockedAt > STALL_MS;

function releasing<T>(lock: HeldLock, work: (lock: HeldLock) => MaybePromise<T>): MaybePromise<T> {
  const lockedAt = Date.now();
  let result: MaybePromise<T> | undefined;
  try {
    result = work(lock);
    return result instanceof Promise ? result.finally(() => lock.release()) : result;
  } finally {
    if (!(result instanceof Promise)) void lock.release(!mayHaveStalled(lockedAt));
  }
}

function journalLine(key: string, before: SessionEntry | undefined, after: unknown): string | undefined {
  try {
    if (after !== undefined && !isRow(after)) throw new Error("it must be an object with a sessionId");
    const patch = diffRows(key, before, after);
    return patch && JSON.stringify(patch);
  } catch (cause) {
    throw unstorableRow(key, cause);
  }
}

/** The row half of the storage: each change is one line of the journal, which is folded in soon after. */
export class RowStore {
  readonly #folder: Folder;
  readonly #locks: Locks;
  readonly #view: StoreView;
  /** Updates and folds under way, for `close` to wait on. */
  readonly #running = new Set<Promise<unknown>>();
  /** Only a storage that has written folds, since reading changes no file. */
  #owesFold = false;
  #foldTimer: NodeJS.Timeout | undefined;
  #swept = false;

  constructor(folder: Folder, locks: Locks) {
    this.#folder = folder;
    this.#locks = locks;
    this.#view = new StoreView(folder);
  }

  get(key: string): SessionEntry | undefined {
    this.#view.refresh();
    return this.#rowAt(key);
  }

  list(): Array<[string, SessionEntry]> {
    this.#view.refresh();
    return [...this.#view.rows].filter((entry): entry is [string, SessionEntry] => isRow(entry[1]));
  }

  indexed(): RowIndex {
    this.#view.refresh();
    return this.#view.index;
  }

  async update(key: string, change: RowChange, options: RowWriteOptions = {}): Promise<SessionEntry | undefined> {
    const row = await this.#locked(options.signal, (storeLock) => this.#write(key, change, options, storeLock));
    if (options.durable) await this.#sync();
    return row;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#running);
    clearTimeout(this.#foldTimer);
    this.#foldTimer = undefined;
    try {
      if (this.#owesFold) await this.fold();
    } finally {
      this.#locks.tidy();
      if (this.#running.size === 0) this.#view.reset();
    }
  }

  #rowAt(key: string): SessionEntry | undefined {
    const row = this.#view.rows.get(key);
    if (row === undefined || isRow(row)) return row;
    throw new ThreadkeepError(
      "STORE_CORRUPT",
      `The row ${JSON.stringify(key)} in ${this.#folder.path(STORE)} is not an object with a sessionId. ` +
        "Repair it, delete it, or run `threadkeep doctor --fix`.",
    );
  }

  /** Synchronous unless it has to fold first. */
  #write(
    key: string,
    change: RowChange,
    options: RowWriteOptions,
    storeLock: HeldLock,
    lockedAt: number = Date.now(),
  ): MaybePromise<SessionEntry | undefined> {
    this.#view.refresh();
    if (this.#mustFoldFirst()) {
      return fold(this.#folder, this.#view, storeLock).then(() =>
        this.#write(key, change, options, storeLock, lockedAt),
      );
    }
    heldLock(options.lock)?.renew();
    const before = this.#rowAt(key);
    const line = journalLine(key, before, change(before));
    if (mayHaveStalled(lockedAt)) storeLock.renew();
    if (line !== undefined) this.#append(line);
    return this.#rowAt(key);
  }

  /** With a free lock and synchronous work, it is all over before any other code runs, so no line forms. */
  #locked<T>(signal: AbortSignal | undefined, work: (lock: HeldLock) => MaybePromise<T>): MaybePromise<T> {
    const options = { ...LOCK_LIMITS, signal };
    const lock = this.#locks.tryAcquire(STORE_LOCK, SUBJECT, options);
    const result = lock
      ? releasing(lock, work)
      : this.#locks.acquire(STORE_LOCK, SUBJECT, options).then((awaited) => releasing(awaited, work));
    if (!(result instanceof Promise)) return result;
    const running = result.finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  /** A journal holds whole lines, all made against one version of the file. That is what makes merging an edit exact. */
  #mustFoldFirst(): boolean {
    const { journal, version, bytes } = this.#view;
    if (!journal) return false;
    return journal.base !== version || journal.isTorn || journal.bytes > JOURNAL_ALLOWANCE_BYTES + 2 * bytes;
  }

  #append(line: string): void {
    const view = this.#view;
    this.#owesFold = true;
    this.#foldLater(FOLD_DELAY_MS + view.bytes / STORE_BYTES_PER_MS);
    if (!view.journal) {
      view.journal = Journal.create(this.#folder, String(view.version));
      view.journal.readNew();
    }
    view.journal.append(line);
    // Parsed back, the row shares nothing with the caller's objects and is just what other processes will see.
    view.apply(JSON.parse(line));
  }

  /** A journal that has gone was folded, and a fold is durable. */
  async #sync(): Promise<void> {
    const { journal } = this.#view;
    if (!journal && !this.#folder.stat(JOURNAL)) return;
    await Promise.all([this.#folder.syncContent(JOURNAL), journal?.nameIsDurable || this.#folder.syncNames()]);
    if (journal) journal.nameIsDurable = true;
  }

  /** A failure leaves the journal in place for the next attempt; `close` reports one that lasts. */
  #foldLater(delayMs: number): void {
    this.#foldTimer ??= unref(
      setTimeout(
        () => {
          this.#foldTimer = undefined;
          this.fold().catch(() => this.#foldLater(delayMs * 2));
        },
        Math.min(delayMs, MAX_FOLD_DELAY_MS),
      ),
    );
  }

  async fold(): Promise<void> {
    // The lock would bring back a folder that has been removed.
    if (!this.#folder.stat(JOURNAL)) {
      if (this.#view.journal) this.#view.reset();
      return;
    }
    await this.#locked(undefined, async (lock) => {
      await fold(this.#folder, this.#view, lock);
      this.#owesFold = false;
    });
    this.#locks.tidy();
    if (this.#swept) return;
    this.#swept = true;
    await this.#folder.sweep().catch(() => {
      this.#swept = false;
    });
  }
}
