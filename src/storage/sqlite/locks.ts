import { acquire } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { unref } from "../../shared/timers.js";
import { pause, pollDelay } from "../pause.js";
import { stillHeld } from "../sql/errors.js";
import { TokenLocks } from "../sql/token-locks.js";
import type { Lock, LockOptions, WriteOptions } from "../storage.js";
import type { Database } from "./database.js";
import type { Sql } from "./sql.js";
import { digest } from "./tags.js";

const HEARTBEAT_MS = 1000;
const SILENT_HOLDER_MS = 10_000;
const SILENT_WAITER_MS = 3000;
const DROP = "DELETE FROM threadkeep_locks WHERE token = ?";

interface Ticket {
  token: string;
  process: string;
  seen_at: number;
  renewed_at: number | null;
}

const issued = new TokenLocks();

/** Renews a write's lock inside its transaction, or stops the write. */
export function fence(sql: Sql, options: WriteOptions | undefined): void {
  if (!options?.lock || renew(sql, issued.tokenOf(options.lock))) return;
  throw new ThreadkeepError(
    "SESSION_LOST",
    "The lock on this session was released or taken over, so nothing was written. Take it again and retry.",
  );
}

function renew(sql: Sql, token: string): boolean {
  const now = Date.now();
  const text = "UPDATE threadkeep_locks SET renewed_at = ?, seen_at = ? WHERE token = ? RETURNING 1";
  return sql.get(text, now, now, token) !== undefined;
}

const firstInLine = (sql: Sql, keyHash: string): Ticket | undefined =>
  sql.get("SELECT * FROM threadkeep_locks WHERE key_hash = ? ORDER BY ticket LIMIT 1", keyHash);

function hasLapsed(sql: Sql, { process, seen_at, renewed_at }: Ticket, staleMs: number): boolean {
  const silence = Date.now() - seen_at;
  const isOverdue = renewed_at === null ? silence > SILENT_WAITER_MS : Date.now() - renewed_at > staleMs;
  return isOverdue || sql.driver.hasEnded(process, silence > SILENT_HOLDER_MS);
}

function isBehindAnother(sql: Sql, keyHash: string, token: string, staleMs: number): boolean {
  const first = firstInLine(sql, keyHash);
  return first !== undefined && first.token !== token && !hasLapsed(sql, first, staleMs);
}

/** Joins the line, clears its head of lapsed tickets, and takes the lock if that leaves nobody ahead. */
function take(sql: Sql, keyHash: string, token: string, staleMs: number): boolean {
  const join = "INSERT OR IGNORE INTO threadkeep_locks (token, key_hash, process, seen_at) VALUES (?, ?, ?, ?)";
  sql.run(join, token, keyHash, sql.driver.signature(), Date.now());
  for (let first = firstInLine(sql, keyHash); first && first.token !== token; first = firstInLine(sql, keyHash)) {
    if (!hasLapsed(sql, first, staleMs)) return false;
    sql.run(DROP, first.token);
  }
  return renew(sql, token);
}

/** Locks are rows, served in order of arrival. One write a second shows that all of ours are alive. */
export class Locks {
  readonly #live = new Set<string>();
  /** Tickets that could not be removed when they were given up. */
  readonly #abandoned = new Set<string>();
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    private readonly agent: string,
  ) {}

  async acquire(key: string, options: LockOptions): Promise<Lock> {
    options.signal?.throwIfAborted();
    return acquire(this.#wait(digest(this.agent, key), key, options), options.signal, (lock) => lock.release());
  }

  async #wait(keyHash: string, key: string, { acquireTimeoutMs, staleMs, signal }: LockOptions): Promise<Lock> {
    const token = randomUUID();
    const startedAt = performance.now();
    const tryToTake = (): Promise<boolean> =>
      this.database.write((sql) => take(sql, keyHash, token, staleMs), { signal, isFleeting: true });
    let isHeld = await tryToTake();
    this.#live.add(token);
    this.#scheduleBeat();
    try {
      while (!isHeld) {
        const waited = performance.now() - startedAt;
        if (!(waited < acquireTimeoutMs)) throw stillHeld(key, acquireTimeoutMs);
        await pause(Math.min(acquireTimeoutMs - waited, pollDelay(waited)), signal);
        // Waiters only read, so that they do not keep the holder from writing.
        const mustWait = await this.database.read((sql) => isBehindAnother(sql, keyHash, token, staleMs), signal);
        isHeld = !mustWait && (await tryToTake());
      }
    } catch (error) {
      await this.#drop(token);
      throw error;
    }
    return issued.issue(token, () => this.#drop(token));
  }

  /** The work done under a lock has not failed because the lock cannot be removed yet. */
  async #drop(token: string): Promise<void> {
    this.#live.delete(token);
    await this.database
      .write((sql) => sql.run(DROP, token), { isFleeting: true })
      .catch(() => this.#abandoned.add(token));
    this.#scheduleBeat();
  }

  #scheduleBeat(): void {
    if (this.#live.size + this.#abandoned.size > 0)
      this.#heartbeat ??= unref(setTimeout(() => this.#beat(), HEARTBEAT_MS));
  }

  /** A lock that is lost for want of heartbeats shows at its next write. */
  async #beat(): Promise<void> {
    const abandoned = [...this.#abandoned];
    const beat = (sql: Sql): void => {
      for (const token of abandoned) sql.run(DROP, token);
      for (const token of this.#live)
        sql.run("UPDATE threadkeep_locks SET seen_at = ? WHERE token = ?", Date.now(), token);
    };
    try {
      if (this.#live.size + abandoned.length > 0) await this.database.write(beat, { isFleeting: true });
      for (const token of abandoned) this.#abandoned.delete(token);
    } catch {
      // The next beat tries again.
    }
    this.#heartbeat = undefined;
    this.#scheduleBeat();
  }
}
