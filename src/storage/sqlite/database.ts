import { setImmediate } from "node:timers/promises";
import { pause, pollDelay } from "../pause.js";
import { migrate, SCHEMA_VERSION, versionOf } from "./schema.js";
import { DriverFailure, Sql, type SqliteDatabase } from "./sql.js";

const LONGEST_RUN_MS = 10;
const SETTINGS = "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA fullfsync = ON";

type Work<T> = (sql: Sql) => T;

interface WriteManner {
  signal?: AbortSignal;
  /** The write means nothing after a power cut, so it need not wait for the disk. */
  isFleeting?: boolean;
}

/** Transactions on the host's connection. Each is synchronous, so none is open while other code runs. */
export class Database {
  readonly #sql: Sql;
  #hasTables = false;
  #isSetUp = false;
  #restedAt = performance.now();

  constructor(
    db: SqliteDatabase,
    private readonly retryMs: number,
  ) {
    this.#sql = new Sql(db);
  }

  /** Gives `undefined` while there are no tables. */
  async read<T>(work: Work<T>, signal?: AbortSignal): Promise<T | undefined> {
    const found = await this.use(
      (sql) =>
        this.#transaction("BEGIN", () => {
          const version = this.#version();
          return { version, result: version === SCHEMA_VERSION ? work(sql) : undefined };
        }),
      signal,
    );
    return found.version === 0 || found.version === SCHEMA_VERSION ? found.result : this.write(work, { signal });
  }

  write<T>(work: Work<T>, { signal, isFleeting }: WriteManner = {}): Promise<T> {
    return this.use((sql) => {
      if (!this.#isSetUp) {
        // A database of a newer release is refused before anything about it changes.
        this.#version();
        sql.exec(SETTINGS);
        this.#isSetUp = true;
      }
      sql.exec(`PRAGMA synchronous = ${isFleeting ? "NORMAL" : "FULL"}`);
      try {
        return this.#transaction("BEGIN IMMEDIATE", () => {
          const version = this.#version();
          if (version < SCHEMA_VERSION) migrate(sql, version);
          return work(sql);
        });
      } finally {
        if (isFleeting) sql.exec("PRAGMA synchronous = FULL");
      }
    }, signal);
  }

  /** Runs `work` outside a transaction, and again for as long as the database is busy. */
  async use<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    // Awaiting a synchronous driver lets no timer or socket in, so a long job would starve them.
    if (performance.now() - this.#restedAt > LONGEST_RUN_MS) {
      await setImmediate();
      this.#restedAt = performance.now();
    }
    for (const startedAt = performance.now(); ; ) {
      signal?.throwIfAborted();
      try {
        return this.#withoutBlocking(work);
      } catch (error) {
        if (!(error instanceof DriverFailure)) throw error;
        const waited = performance.now() - startedAt;
        if (!error.isBusy || waited >= this.retryMs) throw error.coded();
        // At random, so that two processes do not keep meeting.
        await pause(pollDelay(waited) * Math.random(), signal);
      }
    }
  }

  forget(): void {
    this.#sql.forget();
    this.#hasTables = false;
    this.#isSetUp = false;
  }

  /** SQLite's own way to wait is to sleep on this thread. The host's queries keep the timeout that it chose. */
  #withoutBlocking<T>(work: Work<T>): T {
    const sql = this.#sql;
    const { timeout } = sql.one<{ timeout: number }>("PRAGMA busy_timeout");
    if (timeout === 0) return work(sql);
    sql.exec("PRAGMA busy_timeout = 0");
    try {
      return work(sql);
    } finally {
      sql.exec(`PRAGMA busy_timeout = ${timeout}`);
    }
  }

  /** Every transaction asks, since another process may have been upgraded. */
  #version(): number {
    const version = versionOf(this.#sql, this.#hasTables);
    this.#hasTables = version > 0;
    return version;
  }

  #transaction<T>(begin: string, work: () => T): T {
    this.#sql.run(begin);
    try {
      const result = work();
      this.#sql.run("COMMIT");
      return result;
    } catch (error) {
      try {
        this.#sql.run("ROLLBACK");
      } catch {
        // After some failures, such as a full disk, SQLite has rolled back already.
      }
      throw error;
    }
  }
}
