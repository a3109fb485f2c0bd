import type { Driver, TransactionKind, Value } from "./driver.js";
import { hasEnded, signature } from "./liveness.js";
import { fromDriver } from "./sql.js";

/** An open database of `node:sqlite`, better-sqlite3 or `bun:sqlite`. */
export interface SqliteDatabase {
  exec(sql: string): unknown;
  prepare(sql: string): { all(...values: unknown[]): unknown[]; run(...values: unknown[]): unknown };
}

type Statement = ReturnType<SqliteDatabase["prepare"]>;

const SETTINGS = "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA fullfsync = ON";

/** The host may have asked its driver for BigInts. */
function withNumbers(row: Record<string, unknown>): Record<string, unknown> {
  for (const column in row) if (typeof row[column] === "bigint") row[column] = Number(row[column]);
  return row;
}

/** The host's connection to a file. It prepares each statement once. */
export class Connection implements Driver {
  readonly signature: Driver["signature"] = signature;
  readonly hasEnded: Driver["hasEnded"] = hasEnded;
  readonly #statements = new Map<string, Statement>();

  constructor(private readonly db: SqliteDatabase) {}

  exec(script: string): void {
    fromDriver(() => this.db.exec(script));
  }

  run(text: string, values: Value[] = []): void {
    fromDriver(() => this.#prepared(text).run(...values));
  }

  all(text: string, values: Value[] = []): Record<string, unknown>[] {
    return (fromDriver(() => this.#prepared(text).all(...values)) as Record<string, unknown>[]).map(withNumbers);
  }

  transaction<T>(kind: TransactionKind, work: () => T): T {
    if (kind === "read") return this.#between("BEGIN", work);
    this.exec(`PRAGMA synchronous = ${kind === "fleeting" ? "NORMAL" : "FULL"}`);
    try {
      return this.#between("BEGIN IMMEDIATE", work);
    } finally {
      if (kind === "fleeting") this.exec("PRAGMA synchronous = FULL");
    }
  }

  /** SQLite's own way to wait is to sleep on this thread. The host's queries keep the timeout that it chose. */
  withoutBlocking<T>(work: () => T): T {
    const timeout = this.all("PRAGMA busy_timeout")[0]?.timeout;
    if (timeout === 0) return work();
    this.exec("PRAGMA busy_timeout = 0");
    try {
      return work();
    } finally {
      this.exec(`PRAGMA busy_timeout = ${timeout}`);
    }
  }

  setUp(): void {
    this.exec(SETTINGS);
  }

  emptyWal(): boolean {
    return this.all("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.busy === 0;
  }

  forget(): void {
    this.#statements.clear();
  }

  #between<T>(begin: string, work: () => T): T {
    this.run(begin);
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      try {
        this.run("ROLLBACK");
      } catch {
        // After some failures, such as a full disk, SQLite has rolled back already.
      }
      throw error;
    }
  }

  #prepared(text: string): Statement {
    const statement = this.#statements.get(text) ?? this.db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}
