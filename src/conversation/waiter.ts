import { AsyncLocalStorage } from "node:async_hooks";
import { Relay } from "../shared/relay.js";

const running = new AsyncLocalStorage<Waiter>();

export interface Stoppable {
  readonly id: string;
  /** Resolves when the turn has ended. */
  abort(): Promise<void>;
}

/** A turn's place in the graph of who waits for whom, which is how a deadlock is seen before it happens. */
export class Waiter {
  /** While it is queued: the conversation whose running turn it waits for. */
  queuedAt: { holder: Waiter | undefined } | undefined;
  /** For a turn: the resets and deletions that wait for its end. */
  atEnd: Array<() => Promise<unknown>> | undefined;
  /** For a turn: how to stop it. */
  turn: Stoppable | undefined;
  /** It was opened by `begin`, so its work does not run under `run`. */
  isDetached = false;
  readonly relay = new Relay();
  /** Lets go of the key for it, once its request has ended. */
  abandon: (() => void) | undefined;
  private readonly parent = Waiter.current();
  private readonly children = new Set<Waiter>();
  private isOver = false;

  /** `owner` stands for the manager whose key this is. */
  constructor(
    private readonly owner: object,
    private readonly key: string,
  ) {
    this.parent?.children.add(this);
  }

  /** The unfinished turn whose callback is running this code. */
  static current(): Waiter | undefined {
    const waiter = running.getStore();
    return waiter?.isOver ? undefined : waiter;
  }

  /** The turn on a key that this one is, or was started from, whether or not it still holds that key. */
  enclosingTurn(owner: object, key: string): Waiter | undefined {
    return this.atEnd && this.owner === owner && this.key === key ? this : this.parent?.enclosingTurn(owner, key);
  }

  run<T>(work: () => T): T {
    return running.run(this, work);
  }

  /** Whether this turn cannot finish before `other` does. A turn is taken to wait for those that it starts. */
  waitsFor(other: Waiter, seen: Set<Waiter> = new Set()): boolean {
    if (this === other) return true;
    if (seen.has(this)) return false;
    seen.add(this);
    return [...this.children, this.queuedAt?.holder].some((next) => next?.waitsFor(other, seen));
  }

  finish(): void {
    this.isOver = true;
    this.parent?.children.delete(this);
  }
}
