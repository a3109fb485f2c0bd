import { settlesKey } from "../routing/stored-key.js";
import type { Address } from "../routing/target.js";
import { abortable } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import { looking } from "../shared/relay.js";
import type { SessionEntry } from "../store/session-entry.js";
import { Aside } from "./aside.js";
import { Conversation } from "./conversation.js";
import type { Environment } from "./environment.js";
import type { HandleSource, Use } from "./handle.js";
import { Handle, WRONG_KEY } from "./handle.js";
import { IdleCache } from "./idle-cache.js";
import { type FoundKey, KeyFinder } from "./key-finder.js";
import { Waiter } from "./waiter.js";

/** A turn starts a summary, which starts the indexing and a write of its usage. */
const FOLLOW_UPS = 3;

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
  private readonly asides = new Map<string, Set<Aside>>();
  private busy = 0;
  isClosing = false;

  constructor(
    readonly env: Environment,
    /** The key whose row and lock an address goes by. */
    findKey: (address: Address) => Promise<string>,
  ) {
    this.keys = new KeyFinder(
      findKey,
      (key) => (this.inUse.get(key)?.conversation ?? this.idle.peek(key))?.lastSeenRow,
      env.fairShare,
    );
  }

  /** The one way to work on a conversation. Callers for one address are served in the order of their calls. */
  async use<T>(address: Address, use: Use, work: (handle: Handle) => Promise<T>): Promise<T> {
    use.signal?.throwIfAborted();
    const done = this.startWork();
    // Work on a sub-agent reads its parent before it comes to the row.
    const mayGuess = use.turn !== undefined || (use.checksRow === true && !address.parent);
    let found: FoundKey;
    try {
      found = await abortable(this.keys.find(address, mayGuess), use.signal);
    } catch (error) {
      done();
      throw error;
    }
    try {
      if (!found.guessedFrom) return Handle.use(this, found.key, use, work);
      return use.checksRow ? this.tryGuess(address, use, work) : this.useGuess(address, found.guessedFrom, use, work);
    } finally {
      done();
    }
  }

  /** Leaves it to the work to confirm the address's own key, under the lock on the row. */
  private tryGuess<T>(address: Address, use: Use, work: (handle: Handle) => Promise<T>): Promise<T> {
    const isOwnRow = (row: SessionEntry | undefined): boolean => settlesKey(address, row);
    return Handle.use(this, address.key, use, (handle) => {
      handle.isOwnRow = isOwnRow;
      return work(handle).catch(async (error) => {
        if (error !== WRONG_KEY) throw error;
        return Handle.use(this, await abortable(this.keys.confirm(address, undefined), use.signal), use, work);
      });
    });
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
    if (this.isClosing && !this.isInOwnTurn) {
      throw new ThreadkeepError("MANAGER_CLOSED", "This session manager is closed. Create a new one.");
    }
    this.busy += 1;
    return () => this.endWork();
  }

  /** Starts background work, which reports its own failures. An aborted `close` aborts it, and any `close` if it `isOptional`. */
  runAside(
    key: string,
    work: (handle: Handle, signal: AbortSignal, aside: Aside) => Promise<void>,
    { isOptional = false }: { isOptional?: boolean } = {},
  ): Aside {
    const aside = new Aside(isOptional, (signal, self) =>
      Handle.use(this, key, { mode: "shared", signal }, (handle) => {
        self.whenAbandoned(() => handle.abandon());
        return work(handle, signal, self);
      }),
    );
    const asides = this.asides.get(key) ?? new Set();
    this.asides.set(key, asides.add(aside));
    aside.atEnd(() => {
      asides.delete(aside);
      if (asides.size === 0) this.asides.delete(key);
    });
    this.keepHostAlive(aside.done.then(() => key));
    return aside;
  }

  /** Gives the host's `waitUntil` work that ends with its key, together with the background work that it leaves there. */
  keepHostAlive(work: Promise<string>): void {
    const { waitUntil } = this.env;
    if (!waitUntil) return;
    const whole = work.then(async (key) => {
      // Later turns add work of their own, which their requests wait for.
      for (let round = 0; round < FOLLOW_UPS && this.asides.has(key); round++)
        await this.waitFor([...(this.asides.get(key) ?? [])]);
    });
    // Next's `after` throws outside a request, where nothing freezes the process.
    (async () => waitUntil(whole))().catch(() => {});
  }

  /** Waits for the background work that is under way. */
  backgroundDone(): Promise<void> {
    return this.waitFor(this.allAsides);
  }

  /** Refuses new work, and waits for what is running or queued. */
  async close(signal: AbortSignal | undefined): Promise<void> {
    this.isClosing = true;
    for (const aside of this.allAsides) if (aside.isOptional) aside.abort();
    try {
      while (this.busy > 0) {
        const quiet = abortable(new Promise<void>((resolve) => this.whenQuiet.push(resolve)), signal);
        await looking(quiet, () => endAbandoned(this.allAsides));
      }
    } finally {
      // After an abort, a summary that is still being written must not keep the process alive.
      for (const aside of this.allAsides) aside.abort();
    }
    this.idle.clear();
  }

  private get allAsides(): Aside[] {
    return [...this.asides.values()].flatMap((asides) => [...asides]);
  }

  private async waitFor(asides: Aside[]): Promise<void> {
    await looking(Promise.all(asides.map(({ done }) => done)), () => endAbandoned(asides));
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

function endAbandoned(asides: Aside[]): void {
  for (const aside of asides) if (aside.relay.hasEnded()) aside.abandon();
}
