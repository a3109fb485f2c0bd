import { EventEmitter, once } from "node:events";
import type { Address } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { fairShare } from "../../shared/fair-share.js";
import type { Runtime } from "../runtime.js";
import { Conversation } from "./conversation.js";
import { IdleCache } from "./idle-cache.js";
import { storedKeyOf } from "./stored-key.js";
import { Waiter } from "./waiter.js";

/** A conversation that stays the only one for its key until it is returned. */
export interface Loan {
  conversation: Conversation;
  giveBack(): void;
}

interface Use {
  conversation: Conversation;
  users: number;
  hasComeBack: boolean;
}

/** Lends out one `Conversation` for each key, and keeps idle ones in a cache bounded by bytes. */
export class Conversations {
  private readonly inUse = new Map<string, Use>();
  private readonly idle = new IdleCache();
  /** Callers for one address share a look-up, so they come out of it in the order in which they went in. */
  private readonly lookUps = new Map<string, { given: string | undefined; found: Promise<string> }>();
  private readonly quiet = new EventEmitter().setMaxListeners(0);
  private busy = 0;
  private isClosed = false;

  /** Maintenance, which has its say after a turn and after any write that made a row. */
  afterWrite: (key: string, isNewRow: boolean) => Promise<void> = async () => {};

  constructor(private readonly runtime: Runtime) {}

  /** Call when a key's work is over and its lock is free, but while its conversation is still borrowed. */
  async settle(key: string, wasTurn: boolean): Promise<void> {
    const isNewRow = this.runtime.newRows.delete(key);
    if (isNewRow || wasTurn) await this.afterWrite(key, isNewRow);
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
      (conversation.turns.size + conversation.turns.pending > 0 ||
        conversation.compaction.isRunning ||
        conversation.compaction.background !== undefined)
    );
  }

  async borrow(address: Address, signal: AbortSignal | undefined): Promise<Loan> {
    const done = this.startWork();
    try {
      return this.lend(await abortable(this.lookUp(address), signal));
    } finally {
      done();
    }
  }

  /** For work that has begun already, and so goes on even if the manager is closing. */
  lend(key: string): Loan {
    const use = this.inUse.get(key) ?? this.bringIn(key);
    use.users += 1;
    this.busy += 1;
    return {
      conversation: use.conversation,
      giveBack: () => {
        use.users -= 1;
        if (use.users === 0) {
          this.inUse.delete(key);
          this.idle.keep(use.conversation, use.hasComeBack);
        }
        this.endWork();
      },
    };
  }

  /** Counts as running work until the function that it gives is called. */
  startWork(): () => void {
    if (this.isClosed && !this.isInOwnTurn) {
      throw new ThreadkeepError("MANAGER_CLOSED", "This session manager is closed. Create a new one.");
    }
    this.busy += 1;
    return () => this.endWork();
  }

  /** Waits for the background work that is under way. */
  async backgroundDone(): Promise<void> {
    await Promise.all([...this.inUse.values()].map(({ conversation }) => conversation.compaction.background?.done));
  }

  /** Refuses new work, and waits for what is running or queued. */
  async close(signal: AbortSignal | undefined): Promise<void> {
    this.isClosed = true;
    try {
      while (this.busy > 0) await abortable(once(this.quiet, "quiet"), signal);
    } finally {
      // After an abort, a summary that is still being written must not keep the process alive.
      for (const { conversation } of this.inUse.values()) conversation.compaction.discard();
    }
    this.idle.clear();
  }

  private bringIn(key: string): Use {
    const known = this.idle.take(key);
    const conversation = known instanceof Conversation ? known : new Conversation(this.runtime, key, known);
    const use = { conversation, users: 0, hasComeBack: Boolean(known) };
    this.inUse.set(key, use);
    return use;
  }

  private endWork(): void {
    this.busy -= 1;
    if (this.busy === 0) this.quiet.emit("quiet");
  }

  private lookUp(address: Address): Promise<string> {
    const { key, given } = address;
    const earlier = this.lookUps.get(key);
    if (earlier && earlier.given === given) return earlier.found;
    // Two spellings of one key can each have a row, so they cannot share a look-up. One waits for the other.
    const find = async (): Promise<string> => {
      await (earlier ? earlier.found.catch(() => {}) : fairShare("new"));
      return storedKeyOf(this.runtime, address);
    };
    const found: Promise<string> = find().finally(() => {
      if (this.lookUps.get(key)?.found === found) this.lookUps.delete(key);
    });
    this.lookUps.set(key, { given, found });
    return found;
  }
}
