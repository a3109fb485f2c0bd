import { ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import { agentSchema } from "../sql/agent.js";
import { hasOnlyGrown } from "../sql/log-version.js";
import type { Storage } from "../storage.js";
import { Connections } from "./connections.js";
import { Database } from "./database.js";
import { Locks } from "./locks.js";
import { databaseLogs } from "./logs.js";
import type { PostgresPool } from "./pool.js";
import { removeAbandoned } from "./purge.js";
import { databaseQueries } from "./queries.js";
import { databaseRows } from "./rows.js";
import { turnCalls } from "./turn-calls.js";

/** The options of `postgresStorage`. */
export interface PostgresStorageOptions {
  /** Whose sessions these are. Agents that share a database see nothing of each other. By default, the manager's. */
  agent?: string;
  /** How long a worker that is silent, but still connected, keeps its locks. 30 seconds by default. */
  leaseMs?: number;
  /** How long an operation waits for a server that has gone away. 30 seconds by default, 10 minutes at most. */
  retryMs?: number;
}

const optionsSchema = z.strictObject({
  agent: agentSchema,
  leaseMs: z.number().min(100).max(86_400_000).default(30_000),
  retryMs: z.number().min(0).max(600_000).default(30_000),
});

/**
 * Sessions in PostgreSQL, for any number of workers. Calling this does no I/O, and the pool stays yours to end.
 *
 * @example
 * ```ts
 * import pg from "pg";
 * import { postgresStorage } from "threadkeep/postgres";
 *
 * const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
 * const sessions = createSessionManager({ storage: postgresStorage(pool), model, llm });
 * ```
 */
export function postgresStorage(pool: PostgresPool, options: PostgresStorageOptions = {}): Storage {
  // A pg.Client has `connect` too, but is one connection that cannot be borrowed.
  if (typeof pool?.connect !== "function" || "connectionParameters" in pool) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "postgresStorage needs a pool, such as new pg.Pool({ connectionString }).",
    );
  }
  const { agent, leaseMs, retryMs } = validate(
    optionsSchema,
    options,
    "INVALID_ARGUMENT",
    "options of postgresStorage",
  );
  const database = new Database(new Connections(pool, retryMs));
  const locks = new Locks(database, agent, leaseMs);
  const storage: Storage = {
    forAgent: (id) =>
      options.agent !== undefined || id === agent ? storage : postgresStorage(pool, { ...options, agent: id }),
    ...databaseRows(database, agent),
    ...databaseLogs(database, agent),
    ...databaseQueries(database, agent),
    ...turnCalls(database, locks, agent),
    locate: (log = "") => `postgres:${agent}/${log}`,
    lock: (key, lockOptions) => locks.acquire(key, lockOptions),
    hasOnlyGrown,
    purge: () => removeAbandoned(database, agent, leaseMs),
    close: () => database.close(),
  };
  return storage;
}
