import { ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import { agentSchema } from "../sql/agent.js";
import { hasOnlyGrown } from "../sql/log-version.js";
import type { Storage } from "../storage.js";
import { Connection, type SqliteDatabase } from "./connection.js";
import type { Driver } from "./driver.js";
import { type DurableObjectSqlite, durableObjectDriver } from "./durable-object.js";
import { Locks } from "./locks.js";
import { sqliteLogs } from "./logs.js";
import { sqliteRows } from "./rows.js";
import { Store } from "./store.js";

/** The options of `sqliteStorage`. */
export interface SqliteStorageOptions {
  /** Whose sessions these are. Agents that share a database see nothing of each other. By default, the manager's. */
  agent?: string;
  /** How long an operation waits for a database that is busy. 30 seconds by default, 10 minutes at most. */
  retryMs?: number;
}

const optionsSchema = z.strictObject({ agent: agentSchema, retryMs: z.number().min(0).max(600_000).default(30_000) });

function driverFor(db: SqliteDatabase | DurableObjectSqlite): Driver {
  const given: Partial<SqliteDatabase & DurableObjectSqlite> = Object(db);
  if (typeof given.transactionSync === "function" && typeof given.sql?.exec === "function")
    return durableObjectDriver(db as DurableObjectSqlite);
  // The sqlite3 package has both methods too, but answers by callback. A Durable Object's `sql` has no transactions.
  const isOtherKind = "parallelize" in given || "databaseSize" in given;
  if (typeof given.prepare === "function" && typeof given.exec === "function" && !isOtherKind)
    return new Connection(db as SqliteDatabase);
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    'sqliteStorage needs an open database of node:sqlite, better-sqlite3 or bun:sqlite, such as new DatabaseSync("sessions.db"). ' +
      "In a Durable Object that is backed by SQLite, give it ctx.storage, not ctx.storage.sql.",
  );
}

/**
 * Sessions in SQLite, for any number of processes on one machine, or in a Durable Object's `ctx.storage`.
 * Calling this does no I/O, and `db` stays yours to close.
 *
 * @example
 * ```ts
 * import { type SqliteDatabase, sqliteStorage } from "threadkeep/sqlite";
 *
 * declare const db: SqliteDatabase; // such as new DatabaseSync("sessions.db") of node:sqlite
 * const sessions = createSessionManager({ storage: sqliteStorage(db), model, llm });
 * ```
 */
export function sqliteStorage(db: SqliteDatabase | DurableObjectSqlite, options: SqliteStorageOptions = {}): Storage {
  const driver = driverFor(db);
  const { agent, retryMs } = validate(optionsSchema, options, "INVALID_ARGUMENT", "options of sqliteStorage");
  const store = new Store(driver, retryMs);
  const locks = new Locks(store.database, agent);
  const storage: Storage = {
    forAgent: (id) =>
      options.agent !== undefined || id === agent ? storage : sqliteStorage(db, { ...options, agent: id }),
    ...sqliteRows(store, agent),
    ...sqliteLogs(store, agent),
    locate: (log = "") => `sqlite:${agent}/${log}`,
    lock: (key, lockOptions) => locks.acquire(key, lockOptions),
    hasOnlyGrown,
    purge: () => store.purge(),
    close: async () => store.database.forget(),
  };
  return storage;
}
