import { PGlite } from "@electric-sql/pglite";
import PQueue from "p-queue";
import pg from "pg";
import type { PostgresPool } from "threadkeep/postgres";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { postgresServer } from "./postgres-server.js";

/** The folder of `initdb` and `pg_ctl`. Each test file starts a server of its own, so it is free to crash it. */
const BIN = process.env.THREADKEEP_POSTGRES_BIN;

export const hasServer = Boolean(BIN);

export function sayIfSkipped(what: string): void {
  if (!hasServer) console.warn(`Skipped ${what}: set THREADKEEP_POSTGRES_BIN to the folder of initdb and pg_ctl.`);
}

/** A real server for the tests of one file. */
export function realServer() {
  const server = postgresServer(BIN ?? "");
  beforeAll(async () => {
    if (hasServer) await server.create();
  });
  afterAll(() => server.remove());
  return server;
}

/** A pool that is ended with the test. */
export function poolOn(connectionString: string, config: pg.PoolConfig = {}): pg.Pool {
  const pool = new pg.Pool({ connectionString, ...config });
  onTestFinished(() => pool.end());
  return pool;
}

/** PGlite as a pool of one connection. */
function asPool(db: PGlite): PostgresPool {
  const line = new PQueue({ concurrency: 1 });
  const query = (text: string, values?: unknown[]) => (values ? db.query(text, values) : db.exec(text));
  return {
    connect: () =>
      new Promise((lend) => void line.add(() => new Promise<void>((free) => lend({ query, release: () => free() })))),
  };
}

export async function sql(pool: PostgresPool, text: string): Promise<unknown[]> {
  const client = await pool.connect();
  return [await client.query(text).finally(() => client.release())].flat()[0].rows;
}

/** Gives each test a pool on an empty database: a real one if there is a server, or else PGlite. */
export function emptyDatabases(server = realServer()): (config?: pg.PoolConfig) => Promise<PostgresPool> {
  if (hasServer) return async (config) => poolOn(await server.database(), config);
  const db = new PGlite();
  const pool = asPool(db);
  afterAll(() => db.close());
  return async () => {
    await sql(pool, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    return pool;
  };
}
