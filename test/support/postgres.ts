import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { PGlite } from "@electric-sql/pglite";
import PQueue from "p-queue";
import pg from "pg";
import type { PostgresPool } from "threadkeep/postgres";
import { afterAll, beforeAll, onTestFinished } from "vitest";

const run = promisify(execFile);
/** The folder of `initdb` and `pg_ctl`. Each test file starts a server of its own, so it is free to crash it. */
const BIN = process.env.THREADKEEP_POSTGRES_BIN;

export const hasServer = Boolean(BIN);

export function sayIfSkipped(what: string): void {
  if (!hasServer) console.warn(`Skipped ${what}: set THREADKEEP_POSTGRES_BIN to the folder of initdb and pg_ctl.`);
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** PostgreSQL refuses to run as root. */
export async function serverUser(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string) => Number((await run("id", [flag, "nobody"])).stdout);
  return { uid: await id("-u"), gid: await id("-g") };
}

/** A real server on loopback, in a temporary folder, for the tests of one file. */
export function realServer() {
  const password = randomUUID();
  let dir = "";
  let port = 0;
  let user: Awaited<ReturnType<typeof serverUser>>;
  const program = (name: string, ...args: string[]) =>
    run(join(BIN ?? "", name), ["-D", join(dir, "data"), ...args], { cwd: dir, ...user });
  const start = () => program("pg_ctl", "start", "-w", "-l", "log", "-o", `-p ${port} -h 127.0.0.1 -k ${dir}`);
  const stop = (mode: "fast" | "immediate") => program("pg_ctl", "stop", "-w", "-m", mode);
  const urlOf = (database: string) => `postgres://test:${password}@127.0.0.1:${port}/${database}`;

  beforeAll(async () => {
    if (!hasServer) return;
    [dir, port, user] = [mkdtempSync(join(tmpdir(), "threadkeep-pg-")), await freePort(), await serverUser()];
    if (user) chownSync(dir, user.uid, user.gid);
    writeFileSync(join(dir, "password"), password);
    await program(
      "initdb",
      "-U",
      "test",
      "-A",
      "password",
      "--pwfile=password",
      "-E",
      "UTF8",
      "--no-locale",
      "--no-sync",
    );
    await start();
  });
  afterAll(async () => {
    if (dir) await stop("immediate").finally(() => rmSync(dir, { recursive: true, force: true }));
  });

  return {
    start,
    stop,
    /** The address of a new, empty database. */
    async database(): Promise<string> {
      const name = `test_${randomUUID().replaceAll("-", "")}`;
      const admin = new pg.Pool({ connectionString: urlOf("postgres") }).on("error", () => {});
      await admin.query(`CREATE DATABASE ${name}`).finally(() => admin.end());
      return urlOf(name);
    },
  };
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
