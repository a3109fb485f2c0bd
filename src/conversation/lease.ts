import { abortable } from "../shared/abort.js";
import { hasCode, messageOf, ThreadkeepError } from "../shared/error.js";
import { MAX_QUEUED_TURNS } from "../shared/limits.js";
import { Serial } from "../shared/serial.js";
import { unref } from "../shared/timers.js";
import type { Lock } from "../storage/storage.js";
import { continuesSession } from "../store/checkpoint.js";
import type { Draft } from "../transcript/entry.js";
import { stopCauseOf } from "../transcript/own-entries.js";
import { refuseInsideCallback } from "./callback-guard.js";
import type { Conversation } from "./conversation.js";
import type { Environment } from "./environment.js";
import { keyIsBusy } from "./key-lock.js";
import { TranscriptLog } from "./transcript-log.js";
import type { Waiter } from "./waiter.js";

/** Gives the entries to append. It runs under the lock, on the conversation as it is at that moment. */
export type Compose = (conversation: Conversation) => Draft[];

/** Runs under the lock, when no other write is under way. */
export type Write<T> = (conversation: Conversation, lock: Lock) => Promise<T>;

/** What a lease needs of its handle. */
export interface LeaseHolder {
  /** Keeps the conversation in memory until `letGo`. */
  keep(): Conversation;
  letGo(): void;
  abandon(): void;
  /** When its last work ended, or `undefined` while some is running. */
  readonly idleSince: number | undefined;
}

/** The head of a key's queue, together with its lock. */
interface HeldKey {
  conversation: Conversation;
  lock: Lock;
  release(): Promise<void>;
}

/** Where a turn left off. */
interface LastWrite {
  sessionId: string;
  log: string;
  tip: string | null;
}

/**
 * The exclusive right to write. A watchdog lets go of it when its holder has been quiet for too long. The next write takes
 * it back, unless another turn has run meanwhile: then the turn is lost, and what it writes goes to a side branch.
 */
export class Lease {
  /** The first write that failed, which the turn reports even if its caller swallowed it. */
  failure: unknown;
  private held: HeldKey | undefined;
  private lastWrite: LastWrite | undefined;
  private isLost = false;
  private isOver = false;
  private wroteAt = 0;
  private watchdog: NodeJS.Timeout | undefined;
  private readonly operations = new Serial();

  constructor(
    private readonly env: Environment,
    private readonly key: string,
    private readonly holder: LeaseHolder,
    readonly waiter: Waiter,
  ) {}

  /** Waits for the key's earlier turns, and then for its lock. */
  async begin(signal: AbortSignal | undefined, waits: boolean): Promise<void> {
    this.noteWrite((await this.takeKey(signal, false, waits)).conversation);
  }

  current(signal: AbortSignal | undefined): Promise<Conversation> {
    const held = this.operations.isIdle && !this.isLost && !signal?.aborted ? this.held?.conversation : undefined;
    if (held?.isCurrent && this.env.fairShare.isWithinSlice()) return Promise.resolve(held);
    const refreshed = this.enqueue(async () => {
      const { conversation } = await this.withKey(signal);
      if (this.isLost) await this.failAsLost();
      await conversation.refresh();
      return conversation;
    });
    return abortable(refreshed, signal);
  }

  /** `aside` gives what to keep on a side branch if the turn turns out to be lost. */
  write<T>(work: Write<T>, signal: AbortSignal | undefined, aside: Compose = () => []): Promise<T> {
    return this.enqueue(
      () => this.attempt(work, signal, aside),
      (error) => {
        const wasRefused = hasCode(error, "LIMIT_EXCEEDED") || hasCode(error, "INVALID_ARGUMENT");
        if (!wasRefused && !signal?.aborted) this.failure ??= error;
      },
    );
  }

  /** For what must be done as a turn ends, even if the conversation has moved on without it. */
  writeRegardless<T>(work: Write<T>): Promise<T> {
    return this.enqueue(async () => {
      const { conversation, lock } = await this.withKey(undefined);
      return conversation.write(lock, () => work(conversation, lock));
    });
  }

  /** The session that the turn was writing to when it was lost. */
  get lostSessionId(): string | undefined {
    return this.isLost ? this.lastWrite?.sessionId : undefined;
  }

  get isHeld(): boolean {
    return this.held !== undefined;
  }

  /** Waits for the writes that are under way. */
  settle(): Promise<void> {
    return this.operations.onIdle();
  }

  /** Makes what the turn wrote durable. It needs no lock, so it serves an aborted turn too. */
  async sync(): Promise<void> {
    if (this.lastWrite) await this.env.storage.syncLog(this.lastWrite.log);
  }

  end(): Promise<void> {
    this.isOver = true;
    this.waiter.finish();
    return this.operations.run(() => this.releaseKey());
  }

  /** A step that nobody waited for can outlive its turn. It then holds the key only for each operation. */
  private async enqueue<T>(operation: () => Promise<T>, onFailure?: (error: unknown) => void): Promise<T> {
    const wait = this.operations.enter();
    if (wait) await wait;
    try {
      const pause = this.env.fairShare.enter("underWay");
      if (pause) await pause;
      return await operation();
    } catch (error) {
      return await this.retry(operation, error).catch((failure) => {
        onFailure?.(failure);
        throw failure;
      });
    } finally {
      if (this.isOver) await this.releaseKey().finally(() => this.operations.leave());
      else this.operations.leave();
    }
  }

  /** If the storage has taken the lock away, takes it again and tries once more. */
  private async retry<T>(operation: () => Promise<T>, error: unknown): Promise<T> {
    if (this.isLost || !hasCode(error, "SESSION_LOST")) throw error;
    await this.releaseKey();
    return operation();
  }

  private async attempt<T>(work: Write<T>, signal: AbortSignal | undefined, aside: Compose): Promise<T> {
    signal?.throwIfAborted();
    const { conversation, lock } = this.held ?? (await this.withKey(signal));
    if (this.isLost) {
      await conversation.write(lock, () => this.writeAside(conversation, aside, lock));
      await this.failAsLost();
    }
    this.wroteAt = Date.now();
    const result = await conversation.write(lock, () => work(conversation, lock));
    this.noteWrite(conversation);
    return result;
  }

  private noteWrite({ row, log }: Conversation): void {
    this.lastWrite = row && log && { sessionId: row.sessionId, log: log.name, tip: log.tip };
  }

  private async writeAside(conversation: Conversation, compose: Compose, lock: Lock): Promise<void> {
    const { lastWrite, env } = this;
    const [first, ...rest] = compose(conversation)
      .filter((draft) => draft.type === "message" || draft.type === "custom_message")
      .map((draft) => ({ ...draft, appendMode: "side" as const }));
    if (!lastWrite || !first) return;
    const info = await env.storage.statLog(lastWrite.log);
    // The session was reset or deleted. A new transcript under its name would be out of every clean-up's reach.
    if (!info) return;
    const log =
      conversation.log?.name === lastWrite.log
        ? conversation.log
        : await TranscriptLog.load(env, this.key, lastWrite.log, info);
    const entries = await log.append(
      [{ ...first, parentId: lastWrite.tip }, ...rest],
      () => conversation.headerFor(lastWrite),
      lock,
    );
    lastWrite.tip = entries.at(-1)?.id ?? lastWrite.tip;
  }

  private async failAsLost(): Promise<never> {
    await this.releaseKey();
    this.failure ??= new ThreadkeepError(
      "SESSION_LOST",
      `This turn lost its hold on ${this.key}, and the conversation has moved on without it. What it wrote since is ` +
        "kept on a side branch, unless the session has ended. Use turn rather than begin, or raise session.writeLock.staleMs.",
    );
    throw this.failure;
  }

  private async withKey(signal: AbortSignal | undefined): Promise<HeldKey> {
    signal?.throwIfAborted();
    if (this.held) return this.held;
    const held = await this.takeKey(signal, true);
    this.isLost ||= this.lastWrite !== undefined && hasMovedOn(held.conversation, this.lastWrite);
    return held;
  }

  private async takeKey(signal: AbortSignal | undefined, isUrgent: boolean, waits = true): Promise<HeldKey> {
    const conversation = this.holder.keep();
    let isAtHead = false;
    const leave = (): void => {
      if (conversation.holder === this.waiter) conversation.holder = undefined;
      // A timer that was set during the turn keeps its waiter, and must not keep the transcript with it.
      if (this.waiter.abandon === abandon) this.waiter.abandon = undefined;
      if (isAtHead) conversation.turns.leave();
      this.holder.letGo();
    };
    const abandon = (): void =>
      this.abandon(() => {
        isAtHead = true;
        leave();
      });
    try {
      if (waits) this.refuseEndlessWait(conversation);
      else if (conversation.turns.length > 0) throw keyIsBusy();
      this.waiter.abandon = abandon;
      // Its request may have ended while it waited. It then never goes on, and has to be found as the holder.
      const wait = conversation.queueUp(signal, isUrgent, () => {
        if (this.waiter.queuedAt === conversation) conversation.holder = this.waiter;
      });
      if (wait) await this.waitAt(conversation, wait);
      isAtHead = true;
      conversation.holder = this.waiter;
      await this.env.fairShare.enter("underWay");
      const { lock, wasHeld, release } = await conversation.keyLock.hold(signal, waits);
      // Rows also change without the lock, so the one that was read when it was taken may be old.
      if (wasHeld) conversation.distrustCache();
      this.held = { conversation, lock, release: () => release().finally(leave) };
    } catch (error) {
      leave();
      throw error;
    }
    this.wroteAt = Date.now();
    this.watch(Math.min(this.env.writeLock.maxHoldMs, this.env.writeLock.staleMs));
    return this.held;
  }

  private refuseEndlessWait(conversation: Conversation): void {
    const { turns, holder, key } = conversation;
    refuseInsideCallback(conversation, "turn");
    if (holder?.waitsFor(this.waiter)) {
      throw new ThreadkeepError(
        "TURN_DEADLOCK",
        `A turn on ${key} was started from inside a turn that it would have to wait for. Use the session that the ` +
          "running turn was given, or start the new turn after that one has ended.",
      );
    }
    if (turns.length > MAX_QUEUED_TURNS) {
      throw new ThreadkeepError(
        "LIMIT_EXCEEDED",
        `${MAX_QUEUED_TURNS} turns are waiting on ${key} already. Try again later.`,
      );
    }
  }

  private async waitAt(conversation: Conversation, wait: Promise<void>): Promise<void> {
    this.waiter.queuedAt = conversation;
    try {
      await wait;
    } finally {
      this.waiter.queuedAt = undefined;
    }
  }

  /** Work that is known to be running has until `staleMs` to write. Without any, the turn may have been abandoned. */
  private watch(delay: number): void {
    const check = (): void => {
      const { maxHoldMs, staleMs } = this.env.writeLock;
      const { idleSince } = this.holder;
      const deadline = idleSince === undefined ? this.wroteAt + staleMs : Math.max(this.wroteAt, idleSince) + maxHoldMs;
      if (deadline > Date.now()) this.watch(Math.min(deadline - Date.now(), maxHoldMs));
      else this.warnIfFails(this.operations.run(() => this.giveUpKey()));
    };
    this.watchdog = unref(setTimeout(check, delay));
  }

  private warnIfFails(releasing: Promise<void>): void {
    releasing.catch((error) =>
      this.env.logger.warn?.(`The lock on ${this.key} could not be released: ${messageOf(error)}`),
    );
  }

  /** Runs in another request than the lease's own, which has ended. `leaveHead` is for one that never got the lock. */
  private abandon(leaveHead: () => void): void {
    this.waiter.abandon = undefined;
    // There, the timer's number would name another timer.
    this.watchdog = undefined;
    if (!this.held) leaveHead();
    this.warnIfFails(this.releaseKey().finally(() => this.holder.abandon()));
  }

  private async giveUpKey(): Promise<void> {
    await this.runPutOff();
    await this.releaseKey();
    await this.runPutOff();
  }

  /** A `begin` that lapses may never be ended, so the resets and deletions that wait for that go ahead. */
  private async runPutOff(): Promise<void> {
    while (this.waiter.isDetached && this.waiter.atEnd?.length)
      await this.waiter.atEnd
        .shift()?.()
        .catch((error) => this.env.logger.warn?.(`The session of ${this.key} could not be ended: ${messageOf(error)}`));
  }

  private async releaseKey(): Promise<void> {
    const { held } = this;
    this.held = undefined;
    clearTimeout(this.watchdog);
    await held?.release();
  }
}

/** Appends from outside a turn do not count: only another turn, a stop or a reset takes the conversation away. */
function hasMovedOn({ row, log }: Conversation, lastWrite: LastWrite): boolean {
  if (!log || !continuesSession(row, lastWrite.sessionId)) return true;
  const at = log.branch.findLastIndex(({ id }) => id === lastWrite.tip);
  if (at < 0) return log.tip !== lastWrite.tip;
  return log.branch
    .slice(at + 1)
    .some((entry) => entry.threadkeep?.startsTurn || entry.threadkeep?.request || stopCauseOf(entry));
}
