import type { Address } from "../routing/target.js";
import { abortable } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import type { SessionEntry } from "../store/session-entry.js";
import { Conversation } from "./conversation.js";
import type { Environment } from "./environment.js";
import type { HandleSource, Use } from "./handle.js";
import { Handle } from "./handle.js";
import { IdleCache } from "./idle-cache.js";
import { type FoundKey, KeyFinder } from "./key-finder.js";
import { Waiter } from "./waiter.js";

interface InUse {
  conversation: Conversation;
  handles: number;
  hasComeBack: boolean;
}

/** Gives work a handle on the one `Conversation` of each key, and keeps idle ones in a cache bounded by bytes. */
export class Conversations implements HandleSource {
  private readonly inUse = new Map<string, InUse>();
  private readonly idle = new IdleCache();
  private readonly keys: KeyFinder;
  private readonly whenQuiet: Array<() => void> = [];
  private readonly aside = new Map<AbortController, Promise<unknown>>();
  private busy = 0;
  private readonly closer = new AbortController();
  /** Aborts as `close` begins, for work that nobody needs to see finished. */
  readonly closing: AbortSignal = this.closer.signal;

  constructor(
    readonly env: Environment,
    /** The key whose row and lock an address goes by. */
    findKey: (address: Address) => Promise<string>,
  ) {
    this.keys = new KeyFinder(
      findKey,
      (key) => (this.inUse.get(key)?.conversation ?? this.idle.peek(key))?.lastSeenRow,
    );
  }

  /** The one way to work on a conversation. Callers for one address are served in the order of their calls. */
  async use<T>(address: Address, use: Use, work: (handle: Handle) => Promise<T>): Promise<T> {
    use.signal?.throwIfAborted();
    const done = this.startWork();
    let found: FoundKey;
    try {
      found = await abortable(this.keys.find(address, use.turn !== undefined), use.signal);
    } catch (error) {
      done();
      throw error;
    }
    const working = found.guessedFrom
      ? this.useGuess(address, found.guessedFrom, use, work)
      : Handle.use(this, found.key, use, work);
    done();
    return working;
  }

  /** Takes the address's own key, and moves on to another if its row then shows that to be wrong. */
  private async useGuess<T>(
    address: Address,
    guessedFrom: SessionEntry,
    use: Use,
    work: (handle: Handle) => Promise<T>,
  ): Promise<T> {
    const { working } = await Handle.use(this, address.key, use, async (handle) => {
      const { row } = await handle.current(use.signal);
      const key = row === guessedFrom ? handle.key : await abortable(this.keys.confirm(address, row), use.signal);
      if (key === handle.key) return { working: await work(handle) };
      // It is not awaited here, so that the wrong key is free meanwhile. A failure is heard of below.
      const elsewhere = Handle.use(this, key, use, work);
      elsewhere.catch(() => {});
      return { working: elsewhere };
    });
    return working;
  }

  /** Whether this code was called from inside one of these conversations' turns. */
  get isInOwnTurn(): boolean {
    const waiter = Waiter.current();
    return (
      waiter !== undefined && [...this.inUse.values()].some(({ conversation }) => conversation.holder?.waitsFor(waiter))
    );
  }

  /** A queued turn holds no lock yet, and a compaction holds none while it summarises. */
  isInUse(key: string): boolean {
    const conversation = this.inUse.get(key)?.conversation;
    return (
      conversation !== undefined &&
      (conversation.turns.length > 0 ||
        conversation.compaction.isRunning ||
        conversation.compaction.background !== undefined)
    );
  }

  keep(key: string): Conversation {
    const kept = this.inUse.get(key) ?? this.bringIn(key);
    kept.handles += 1;
    this.busy += 1;
    return kept.conversation;
  }

  letGo(key: string): void {
    const kept = this.inUse.get(key);
    if (kept && --kept.handles === 0) {
      this.inUse.delete(key);
      this.idle.keep(kept.conversation, kept.hasComeBack);
    }
    this.endWork();
  }

  /** Counts as running work until the function that it gives is called. */
  startWork(): () => void {
    if (this.closing.aborted && !this.isInOwnTurn) {
      throw new ThreadkeepError("MANAGER_CLOSED", "This session manager is closed. Create a new one.");
    }
    this.busy += 1;
    return () => this.endWork();
  }

  /** Starts background work that no reset stops. It reports its own failures, and only an aborted `close` aborts it. */
  runAside(key: string, work: (handle: Handle, signal: AbortSignal) => Promise<void>): void {
    const controller = new AbortController();
    const { signal } = controller;
    const working = Handle.use(this, key, { mode: "shared", signal }, (handle) => work(handle, signal));
    const forget = (): boolean => this.aside.delete(controller);
    this.aside.set(controller, working.then(forget, forget));
  }

  /** Waits for the background work that is under way. */
  async backgroundDone(): Promise<void> {
    const summaries = [...this.inUse.values()].map(({ conversation }) => conversation.compaction.background?.done);
    await Promise.all([...summaries, ...this.aside.values()]);
  }

  /** Refuses new work, and waits for what is running or queued. */
  async close(signal: AbortSignal | undefined): Promise<void> {
    this.closer.abort();
    try {
      while (this.busy > 0) await abortable(new Promise<void>((resolve) => this.whenQuiet.push(resolve)), signal);
    } finally {
      // After an abort, a summary that is still being written must not keep the process alive.
      for (const { conversation } of this.inUse.values()) conversation.compaction.discard();
      for (const controller of this.aside.keys()) controller.abort();
    }
    this.idle.clear();
  }

  private bringIn(key: string): InUse {
    const known = this.idle.take(key);
    const conversation = known instanceof Conversation ? known : new Conversation(this.env, key, known);
    const use = { conversation, handles: 0, hasComeBack: Boolean(known) };
    this.inUse.set(key, use);
    return use;
  }

  private endWork(): void {
    this.busy -= 1;
    if (this.busy === 0) for (const resolve of this.whenQuiet.splice(0)) resolve();
  }
}
