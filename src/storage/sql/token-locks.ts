import { foreignLock } from "../rules.js";
import type { Lock } from "../storage.js";

/** The locks of one kind of database, each of which stands for a row with a secret token. */
export class TokenLocks {
  readonly #tokens = new WeakMap<Lock, string>();

  /** `drop` runs once, however often the lock is released. */
  issue(token: string, drop: () => Promise<void>): Lock {
    let released: Promise<void> | undefined;
    const lock: Lock = {
      release: () => {
        released ??= drop();
        return released;
      },
    };
    this.#tokens.set(lock, token);
    return lock;
  }

  tokenOf(lock: Lock): string {
    const token = this.#tokens.get(lock);
    if (token === undefined) throw foreignLock();
    return token;
  }
}
