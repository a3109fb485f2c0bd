import { abortable, acquire } from "../../shared/abort.js";
import { hasCode, messageOf, ThreadkeepError } from "../../shared/error.js";
import { fairShare, isWithinSlice } from "../../shared/fair-share.js";
import { MAX_QUEUED_TURNS } from "../../shared/limits.js";
import { Serial } from "../../shared/serial.js";
import type { Lock } from "../../storage/storage.js";
import type { Entry } from "../../transcript/entry.js";
import type { Runtime } from "../runtime.js";
import type { Access, Compose, Write } from "./access.js";
import { refuseInsideCallback } from "./callback-guard.js";
import type { Conversation } from "./conversation.js";
import type { Loan } from "./conversations.js";
import { TranscriptLog } from "./transcript-log.js";
import { Waiter } from "./waiter.js";

/** The head of a key's queue, together with its lock. */
interface Seat {
  conversation: Conversation;
  lock: Lock;
  leave(): Promise<void>;
}

/** Where a turn left off. */
interface Place {
  sessionId: string;
  log: string;
  tip: string | null;
}

/**
 * A turn's right to write. A watchdog lets go of it when the turn has been quiet for too long. The next write takes it
 * back, unless another turn has run meanwhile: then the turn is lost, and what it writes goes to a side branch.
 */
export class Lease implements Access {
  readonly inTurn = true;
  readonly notices: string[] = [];
  readonly waiter: Waiter;
  /** The first write that failed, which the turn reports even if its caller swallowed it. */
  failure: unknown;
  private seat: Seat | undefined;
  private place: Place | undefined;
  private isLost = false;
  private isOver = false;
  private watchdog: NodeJS.Timeout | undefined;
  private readonly operations = new Serial();

  constructor(
    private readonly runtime: Runtime,
    readonly key: string,
    readonly signal: AbortSignal | undefined,
    private readonly written?: { add(entries: Entry[]): void },
  ) {
    this.waiter = new Waiter(runtime.conversations, key);
  }

  async begin(loan: Loan): Promise<Conversation> {
    return (await this.sit(loan, this.signal, 0)).conversation;
  }

  current(signal: AbortSignal | undefined): Promise<Conversation> {
    const held = this.operations.isIdle && !this.isLost && !signal?.aborted ? this.seat?.conversation : undefined;
    if (held?.isCurrent && isWithinSlice()) return Promise.resolve(held);
    const refreshed = this.enqueue(async () => {
      const { conversation } = await this.seated(signal);
      if (this.isLost) await this.failAsLost();
      await conversation.refresh();
      return conversation;
    });
    return abortable(refreshed, signal);
  }

  async append(compose: Compose, signal: AbortSignal | undefined): Promise<Entry[]> {
    const entries = await this.write(
      (conversation, lock) => conversation.append(compose(conversation), lock),
      signal,
      compose,
    );
    this.written?.add(entries);
    return entries;
  }

  /** `aside` gives what to keep on a side branch if the turn turns out to be lost. */
  write<T>(work: Write<T>, signal: AbortSignal | undefined, aside: Compose = () => []): Promise<T> {
    return this.enqueue(async () => {
      try {
        return await this.retrying(() => this.attempt(work, signal, aside));
      } catch (error) {
        const wasRefused = hasCode(error, "LIMIT_EXCEEDED") || hasCode(error, "INVALID_ARGUMENT");
        if (!wasRefused && !signal?.aborted) this.failure ??= error;
        throw error;
      }
    });
  }

  /** For what must be done as a turn ends, even if the conversation has moved on without it. */
  writeRegardless<T>(work: Write<T>): Promise<T> {
    return this.enqueue(() =>
      this.retrying(async () => {
        const { conversation, lock } = await this.seated(undefined);
        return conversation.write(lock, () => work(conversation, lock));
      }),
    );
  }

  /** The session that the turn was writing to when it was lost. */
  get lostSessionId(): string | undefined {
    return this.isLost ? this.place?.sessionId : undefined;
  }

  /** Waits for the writes that are under way. */
  settle(): Promise<void> {
    return this.operations.onIdle();
  }

  /** Makes what the turn wrote durable. It needs no seat, so it serves an aborted turn too. */
  async sync(): Promise<void> {
    if (this.place) await this.runtime.storage.syncLog(this.place.log);
  }

  /** Ends, and lets maintenance run. To `close` that is still running work. */
  async endAndSettle(wasTurn: boolean): Promise<void> {
    const { giveBack } = this.runtime.conversations.lend(this.key);
    try {
      this.isOver = true;
      this.waiter.finish();
      await this.operations.run(() => this.stand());
      await this.runtime.conversations.settle(this.key, wasTurn);
    } finally {
      giveBack();
    }
  }

  /** A step that nobody waited for can outlive its turn. It then holds the key only for each operation. */
  private enqueue<T>(operation: () => Promise<T>): Promise<T> {
    return this.operations.run(async () => {
      await fairShare("underWay");
      try {
        return await operation();
      } finally {
        if (this.isOver) await this.stand();
      }
    });
  }

  /** If the storage has taken the lock away, takes it again and tries once more. */
  private retrying<T>(write: () => Promise<T>): Promise<T> {
    return write().catch(async (error) => {
      if (this.isLost || !hasCode(error, "SESSION_LOST")) throw error;
      await this.stand();
      return write();
    });
  }

  private async attempt<T>(work: Write<T>, signal: AbortSignal | undefined, aside: Compose): Promise<T> {
    const { conversation, lock } = await this.seated(signal);
    if (this.isLost) {
      await conversation.write(lock, () => this.writeAside(conversation, aside, lock));
      await this.failAsLost();
    }
    this.watchdog?.refresh();
    const result = await conversation.write(lock, () => work(conversation, lock));
    const { row, log } = conversation;
    this.place = row && log && { sessionId: row.sessionId, log: log.name, tip: log.tip };
    return result;
  }

  private async writeAside(conversation: Conversation, compose: Compose, lock: Lock): Promise<void> {
    const { place, runtime } = this;
    const [first, ...rest] = compose(conversation)
      .filter((draft) => draft.type === "message" || draft.type === "custom_message")
      .map((draft) => ({ ...draft, appendMode: "side" as const }));
    if (!place || !first) return;
    const log =
      conversation.log?.name === place.log
        ? conversation.log
        : await TranscriptLog.load(runtime, this.key, place.log, await runtime.storage.statLog(place.log));
    const entries = await log.append(
      [{ ...first, parentId: place.tip }, ...rest],
      () => conversation.headerFor(place),
      lock,
    );
    place.tip = entries.at(-1)?.id ?? place.tip;
  }

  private async failAsLost(): Promise<never> {
    await this.stand();
    this.failure ??= new ThreadkeepError(
      "SESSION_LOST",
      `This turn lost its hold on ${this.key}, and the conversation has moved on without it. What it wrote since is ` +
        "kept on a side branch. If tools can be this slow, raise session.writeLock.maxHoldMs.",
    );
    throw this.failure;
  }

  private async seated(signal: AbortSignal | undefined): Promise<Seat> {
    signal?.throwIfAborted();
    if (this.seat) return this.seat;
    const seat = await this.sit(this.runtime.conversations.lend(this.key), signal, 1);
    this.isLost ||= this.place !== undefined && hasMovedOn(seat.conversation, this.place);
    return seat;
  }

  private async sit(
    { conversation, giveBack }: Loan,
    signal: AbortSignal | undefined,
    priority: number,
  ): Promise<Seat> {
    let leaveQueue = (): void => {};
    const vacate = (): void => {
      if (conversation.holder === this.waiter) conversation.holder = undefined;
      leaveQueue();
      giveBack();
    };
    try {
      leaveQueue = await this.queueFor(conversation, signal, priority);
      conversation.holder = this.waiter;
      await fairShare("underWay");
      const { lock, release } = await conversation.keyLock.hold(signal);
      this.seat = { conversation, lock, leave: () => release().finally(vacate) };
    } catch (error) {
      vacate();
      throw error;
    }
    this.watchdog = setTimeout(() => this.letGo(), this.runtime.config.session.writeLock.maxHoldMs).unref();
    return this.seat;
  }

  private async queueFor(
    conversation: Conversation,
    signal: AbortSignal | undefined,
    priority: number,
  ): Promise<() => void> {
    const { turns, holder, key } = conversation;
    refuseInsideCallback(conversation, "turn");
    if (holder?.waitsFor(this.waiter)) {
      throw new ThreadkeepError(
        "TURN_DEADLOCK",
        `A turn on ${key} was started from inside a turn that it would have to wait for. Use the session that the ` +
          "running turn was given, or start the new turn after that one has ended.",
      );
    }
    if (turns.size >= MAX_QUEUED_TURNS) {
      throw new ThreadkeepError(
        "LIMIT_EXCEEDED",
        `${MAX_QUEUED_TURNS} turns are waiting on ${key} already. Try again later.`,
      );
    }
    this.waiter.queuedAt = conversation;
    try {
      return await acquire(conversation.queueUp(priority), signal, (leave) => leave());
    } finally {
      this.waiter.queuedAt = undefined;
    }
  }

  private letGo(): void {
    if (this.seat) this.seat.conversation.hasStraggler = true;
    this.operations
      .run(() => this.stand())
      .catch((error) =>
        this.runtime.logger.warn?.(`The lock on ${this.key} could not be released: ${messageOf(error)}`),
      );
  }

  private async stand(): Promise<void> {
    const { seat } = this;
    this.seat = undefined;
    clearTimeout(this.watchdog);
    await seat?.leave();
  }
}

/** Appends from outside a turn do not count: only another turn, or a reset, takes the conversation away. */
function hasMovedOn({ log }: Conversation, place: Place): boolean {
  if (!log) return true;
  const at = log.branch.findLastIndex(({ id }) => id === place.tip);
  if (at < 0) return log.tip !== place.tip;
  return log.branch.slice(at + 1).some(({ threadkeep }) => threadkeep?.startsTurn || threadkeep?.request);
}
