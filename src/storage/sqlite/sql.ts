import { messageOf, ThreadkeepError } from "../../shared/error.js";

/** An open database of `node:sqlite`, better-sqlite3 or `bun:sqlite`. */
export interface SqliteDatabase {
  exec(sql: string): unknown;
  prepare(sql: string): { all(...values: unknown[]): unknown[]; run(...values: unknown[]): unknown };
}

type Value = string | number | Uint8Array | null;
type Statement = ReturnType<SqliteDatabase["prepare"]>;

/** Another connection is writing, or the host has a transaction open on this one. The drivers share only the words. */
const BUSY = /is locked|locking protocol|(within|inside) a transaction/;

/** What the driver threw, kept apart from what a host's callback throws. */
export class DriverFailure extends Error {
  readonly isBusy: boolean;

  constructor(cause: unknown) {
    super(messageOf(cause), { cause });
    this.isBusy = BUSY.test(this.message);
  }

  coded(): ThreadkeepError {
    const advice = this.isBusy
      ? "End the transaction that is open on it, and try again."
      : "Check that the database is open, that its file and folder can be written, and that the disk has room.";
    return new ThreadkeepError("STORAGE_FAILED", `Cannot use SQLite: ${this.message}. ${advice}`, {
      cause: this.cause,
    });
  }
}

function driver<T>(call: () => T): T {
  try {
    return call();
  } catch (cause) {
    throw new DriverFailure(cause);
  }
}

/** The host may have asked its driver for BigInts. */
function withNumbers(row: Record<string, unknown>): unknown {
  for (const column in row) if (typeof row[column] === "bigint") row[column] = Number(row[column]);
  return row;
}

/** Runs statements, and prepares each once. */
export class Sql {
  readonly #statements = new Map<string, Statement>();

  constructor(private readonly db: SqliteDatabase) {}

  exec(text: string): void {
    driver(() => this.db.exec(text));
  }

  run(text: string, ...values: Value[]): void {
    driver(() => this.#prepared(text).run(...values));
  }

  all<Row>(text: string, ...values: Value[]): Row[] {
    const rows = driver(() => this.#prepared(text).all(...values)) as Record<string, unknown>[];
    return rows.map(withNumbers) as Row[];
  }

  get<Row>(text: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(text, ...values)[0];
  }

  /** For a statement that always gives a row. */
  one<Row>(text: string, ...values: Value[]): Row {
    return this.get(text, ...values) as Row;
  }

  /** Statements do not outlive a database that is closed and opened again. */
  forget(): void {
    this.#statements.clear();
  }

  #prepared(text: string): Statement {
    const statement = this.#statements.get(text) ?? this.db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}
