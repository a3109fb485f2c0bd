import { abortable } from "../shared/abort.js";
import { hasCode } from "../shared/error.js";
import { looking } from "../shared/relay.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { Entry } from "../transcript/entry.js";
import type { Conversation } from "./conversation.js";
import type { Environment } from "./environment.js";
import type { Compose, LeaseHolder, Write } from "./lease.js";
import { Lease } from "./lease.js";
import type { Stoppable } from "./waiter.js";
import { Waiter } from "./waiter.js";

/**
 * `shared` work goes ahead beside a turn, and takes the lock only for the moment of each write. `exclusive` work waits
 * in the key's queue and holds its lock. `ifFree` is exclusive too, but fails with `SESSION_BUSY` rather than wait.
 */
export interface Use {
  mode: "shared" | "exclusive" | "ifFree";
  signal: AbortSignal | undefined;
  turn?: Stoppable;
  /** The work begins by changing the row, and heeds `Handle.isOwnRow`. Its key need not be looked up first. */
  checksRow?: boolean;
}

/** Ends work whose key was a wrong guess, before it has changed anything. It is then done again on the right key. */
export const WRONG_KEY = Symbol("wrong key");

/** What a handle needs of the conversations that it is one of. */
export interface HandleSource {
  readonly env: Environment;
  /** The key's one conversation, which stays in memory until `letGo`. */
  keep(key: string): Conversation;
  letGo(key: string): void;
}

/** One piece of work's way to a conversation. */
export class Handle implements LeaseHolder {
  /** Set if the handle is exclusive. */
  readonly lease: Lease | undefined;
  /** For a turn: hears of the entries that `append` stores. */
  onAppend: ((entries: Entry[]) => void) | undefined;
  /** For shared work: may refuse a write, once the lock is held. */
  beforeWrite: ((conversation: Conversation) => Promise<void>) | undefined;
  /** Set if the key is a guess: whether the row that it turns out to have bears that out. */
  isOwnRow: ((row: SessionEntry | undefined) => boolean) | undefined;
  private kept: Conversation | undefined;
  private keepers = 0;
  private running = 0;
  private ranAt = 0;

  constructor(
    private readonly source: HandleSource,
    readonly key: string,
    mode: Use["mode"],
  ) {
    this.lease = mode === "shared" ? undefined : new Lease(source.env, key, this, new Waiter(source, key));
  }

  /** Does `work` with a handle of its own, which ends with it unless its waiter has been detached. */
  static use<T>(
    source: HandleSource,
    key: string,
    { mode, signal, turn }: Use,
    work: (handle: Handle) => Promise<T>,
  ): Promise<T> {
    const handle = new Handle(source, key, mode);
    const { lease } = handle;
    if (lease) lease.waiter.turn = turn;
    const working = handle.run(async () => {
      try {
        if (lease) await lease.begin(signal, mode !== "ifFree");
        return await work(handle);
      } finally {
        if (lease && !lease.waiter.isDetached) await lease.end();
      }
    });
    return looking(working, () => handle.kept?.freeAbandoned());
  }

  /** Gives other work on this conversation a handle of its own. It may outlast this one, and `close` waits for it. */
  fork<T>(use: Use, work: (handle: Handle) => Promise<T>): Promise<T> {
    return Handle.use(this.source, this.key, use, work);
  }

  /** Marks `work` as running. That holds the watchdog off, and keeps the conversation even if the turn ends meanwhile. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    this.keep();
    this.running += 1;
    try {
      return await work();
    } finally {
      this.running -= 1;
      if (this.running === 0) this.ranAt = Date.now();
      this.letGo();
    }
  }

  get idleSince(): number | undefined {
    return this.running > 0 ? undefined : this.ranAt;
  }

  /** The conversation as it is in memory, for work that is running. */
  get conversation(): Conversation {
    if (!this.kept) throw new Error(`The handle on ${this.key} was used after its work had ended.`);
    return this.kept;
  }

  /** The conversation, up to date. */
  current(signal: AbortSignal | undefined): Promise<Conversation> {
    return this.lease ? this.lease.current(signal) : this.refreshed(signal);
  }

  append(compose: Compose, signal: AbortSignal | undefined): Promise<Entry[]> {
    const work: Write<Entry[]> = async (conversation, lock) => {
      const entries = await conversation.append(compose(conversation), lock);
      this.onAppend?.(entries);
      return entries;
    };
    return this.lease ? this.lease.write(work, signal, compose) : this.writeShared(work, signal);
  }

  /** For a turn: `append` with a change to the row, in one write. Gives false if it could not, and did neither. */
  async swapRowAndAppend(
    from: SessionEntry,
    to: SessionEntry,
    compose: Compose,
    signal: AbortSignal | undefined,
  ): Promise<boolean> {
    if (!this.source.env.storage.swapRowAndAppend) return false;
    const work: Write<Entry[] | undefined> = (conversation, lock) =>
      conversation.swapRowAndAppend(from, to, compose(conversation), lock);
    const entries = await this.lease?.write(work, signal, compose);
    if (entries) this.onAppend?.(entries);
    return entries !== undefined;
  }

  write<T>(work: Write<T>, signal: AbortSignal | undefined): Promise<T> {
    return this.lease ? this.lease.write(work, signal) : this.writeShared(work, signal);
  }

  keep(): Conversation {
    this.keepers += 1;
    this.kept ??= this.source.keep(this.key);
    return this.kept;
  }

  letGo(): void {
    this.keepers -= 1;
    if (this.keepers > 0) return;
    this.kept = undefined;
    this.source.letGo(this.key);
  }

  /** For work that will never go on. */
  abandon(): void {
    while (this.keepers > 0) this.letGo();
  }

  private async refreshed(signal: AbortSignal | undefined): Promise<Conversation> {
    const { conversation } = this;
    await abortable(conversation.refresh(), signal);
    return conversation;
  }

  private async writeShared<T>(work: Write<T>, signal: AbortSignal | undefined): Promise<T> {
    const { conversation } = this;
    const { lock, release } = await conversation.keyLock.hold(signal);
    try {
      return await conversation.write(lock, async () => {
        await this.beforeWrite?.(conversation);
        const result = await work(conversation, lock);
        await conversation.touchRow();
        return result;
      });
    } finally {
      await release();
    }
  }
}

/** For work in the mode `ifFree`: gives `undefined` if the key was not. */
export function unlessBusy<T>(working: Promise<T>): Promise<T | undefined> {
  return working.catch((error) => {
    if (!hasCode(error, "SESSION_BUSY")) throw error;
    return undefined;
  });
}
