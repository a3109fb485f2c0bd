import { ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import { agentSchema } from "../sql/agent.js";
import { hasOnlyGrown } from "../sql/log-version.js";
import type { Storage } from "../storage.js";
import { Locks } from "./locks.js";
import { sqliteLogs } from "./logs.js";
import { sqliteRows } from "./rows.js";
import type { SqliteDatabase } from "./sql.js";
import { Store } from "./store.js";

export interface SqliteStorageOptions {
  /** Whose sessions these are. Agents that share a database see nothing of each other. By default, the manager's. */
  agent?: string;
  /** How long an operation waits for a database that is busy. 30 seconds by default, 10 minutes at most. */
  retryMs?: number;
}

const optionsSchema = z.strictObject({ agent: agentSchema, retryMs: z.number().min(0).max(600_000).default(30_000) });

/** Sessions in SQLite, for any number of processes on one machine. Calling this does no I/O, and `db` stays yours to close. */
export function sqliteStorage(db: SqliteDatabase, options: SqliteStorageOptions = {}): Storage {
  // The sqlite3 package has both methods too, but answers by callback.
  if (typeof db?.prepare !== "function" || typeof db.exec !== "function" || "parallelize" in db) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      'sqliteStorage needs an open database of node:sqlite, better-sqlite3 or bun:sqlite, such as new DatabaseSync("sessions.db").',
    );
  }
  const { agent, retryMs } = validate(optionsSchema, options, "INVALID_ARGUMENT", "options of sqliteStorage");
  const store = new Store(db, retryMs);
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
