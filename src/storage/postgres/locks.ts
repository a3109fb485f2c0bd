import { acquire } from "../../shared/abort.js";
import { hashOf } from "../../shared/hash.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { unref } from "../../shared/timers.js";
import { pause } from "../pause.js";
import { stillHeld } from "../sql/errors.js";
import { TokenLocks } from "../sql/token-locks.js";
import type { Lock, LockOptions, WriteOptions } from "../storage.js";
import type { Database } from "./database.js";

const HEARTBEAT_MS = 1000;
const MAX_POLL_MS = 100;
const TAKE = "SELECT 1 WHERE threadkeep_take($1, $2, $3, $4, $5)";
/** A lock whose row is busy is being renewed by a write. */
const BEAT = `
  UPDATE threadkeep_locks SET seen_at = clock_timestamp(), backend = pg_backend_pid()
  WHERE token IN (SELECT token FROM threadkeep_locks WHERE token = ANY ($1::uuid[]) FOR UPDATE SKIP LOCKED)`;

const issued = new TokenLocks();

/** What the database checks a write against. */
export function tokenOf(options: WriteOptions | undefined): string | null {
  return options?.lock ? issued.tokenOf(options.lock) : null;
}

/** Locks are rows, so holding one takes no connection. One statement a second shows that all of ours are alive. */
export class Locks {
  readonly #held = new Set<string>();
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    private readonly agent: string,
    private readonly leaseMs: number,
  ) {}

  async acquire(key: string, options: LockOptions): Promise<Lock> {
    return (await this.acquireWith(TAKE, [], key, options))[0];
  }

  /** `take` has the arguments of `threadkeep_take` and then `more`, and gives a row once it has the lock. */
  async acquireWith<Row>(take: string, more: unknown[], key: string, options: LockOptions): Promise<[Lock, Row]> {
    options.signal?.throwIfAborted();
    return acquire(this.#wait<Row>(take, more, key, options), options.signal, ([lock]) => lock.release());
  }

  async #wait<Row>(take: string, more: unknown[], key: string, options: LockOptions): Promise<[Lock, Row]> {
    const { acquireTimeoutMs, staleMs, signal } = options;
    const token = randomUUID();
    const values = [this.agent, hashOf(key), token, this.leaseMs, staleMs, ...more];
    const startedAt = performance.now();
    let isInLine = false;
    try {
      for (;;) {
        const [granted] = await this.database.change((query) => query<Row>(take, values), signal);
        if (granted) return [this.#hold(token), granted];
        isInLine = true;
        const waited = performance.now() - startedAt;
        if (!(waited < acquireTimeoutMs)) throw stillHeld(key, acquireTimeoutMs);
        await pause(Math.min(acquireTimeoutMs - waited, MAX_POLL_MS, 5 + waited / 8), signal);
      }
    } catch (error) {
      if (isInLine) await this.#drop(token);
      throw error;
    }
  }

  #hold(token: string): Lock {
    this.#held.add(token);
    this.#scheduleBeat();
    return issued.issue(token, () => this.#drop(token));
  }

  /** If the server cannot be told, the row lapses by itself, and the work done under it has not failed. */
  async #drop(token: string): Promise<void> {
    this.#held.delete(token);
    await this.database
      .change((query) => query("DELETE FROM threadkeep_locks WHERE token = $1", [token]))
      .catch(() => {});
  }

  #scheduleBeat(): void {
    if (this.#held.size === 0) return;
    this.#heartbeat ??= unref(setTimeout(() => this.#beat(), Math.min(HEARTBEAT_MS, this.leaseMs / 4)));
  }

  /** A lock that is lost for want of heartbeats shows at its next write. */
  async #beat(): Promise<void> {
    if (this.#held.size > 0) await this.database.change((query) => query(BEAT, [[...this.#held]])).catch(() => {});
    this.#heartbeat = undefined;
    this.#scheduleBeat();
  }
}
