import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileStorage, type Storage } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { expect, test } from "vitest";
import { bundle } from "../support/bundle.js";
import { hasServer, poolOn, realServer, sayIfSkipped } from "../support/postgres.js";
import { emptySqlite, hasSqlite } from "../support/sqlite.js";
import { tempDir } from "../support/temp-dir.js";
import { manager, texts } from "../turns/support.js";
import type { Orders } from "./eraser.js";

const WORD = "zebrafish";
const MOMENTS: Array<Orders["moment"]> = ["half the logs", "the last row"];
const LIMIT = { timeout: 120_000 };

interface Store {
  place: string;
  open(): Storage;
  /** The files or tables that hold the word, looked at from outside the storage. */
  traces(): Promise<string[]>;
}

/** A name counts as much as the bytes. */
const tracesUnder = (dir: string): string[] =>
  readdirSync(dir, { recursive: true, withFileTypes: true }).flatMap((entry) => {
    const path = join(entry.parentPath, entry.name);
    return entry.name.includes(WORD) || (entry.isFile() && readFileSync(path).includes(WORD)) ? path : [];
  });

async function killAndRepeat(script: string, { place, open, traces }: Store, moment: Orders["moment"]) {
  const workspace = tempDir();
  const orders: Orders = { place, workspace, word: WORD, moment };
  const child = spawn(process.execPath, [script, JSON.stringify(orders)]);
  const [logs, errors, [, signal]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  expect(signal, errors).toBe("SIGKILL");
  for (const kind of [".jsonl.resume", ".inbox.", ".reset.", ".deleted."]) expect(logs).toContain(kind);
  if (moment !== "the last row") expect(await traces(), moment).not.toEqual([]);
  if (moment === "half the logs") expect(tracesUnder(workspace)).not.toEqual([]);

  const sessions = manager({ storage: open(), workspace });
  await sessions.erase({ owner: `ann-${WORD}` });
  // The manager is still open, since closing it would fold a journal or empty a WAL.
  expect([...(await traces()), ...tracesUnder(workspace)], moment).toEqual([]);
  expect(await texts(sessions.open({ owner: "bob", chat: 1 }))).toEqual(["hello"]);
  await sessions.close();
}

async function atEach(moments: Array<Orders["moment"]>, emptyStore: () => Promise<Store>) {
  const script = await bundle("owners/eraser");
  await Promise.all(moments.map(async (moment) => killAndRepeat(script, await emptyStore(), moment)));
}

test("a second erasure finishes a killed one on files", LIMIT, () =>
  atEach(MOMENTS, async () => {
    const dir = tempDir();
    return { place: dir, open: () => fileStorage({ dir }), traces: async () => tracesUnder(dir) };
  }),
);

test.runIf(hasSqlite)("a second erasure finishes a killed one on SQLite", LIMIT, () =>
  atEach([...MOMENTS, "checkpoint"], async () => {
    const { dir, file, open } = emptySqlite();
    return { place: file, open, traces: async () => tracesUnder(dir) };
  }),
);

const server = realServer();
sayIfSkipped("the killed erasure on PostgreSQL");

test.runIf(hasServer)("a second erasure finishes a killed one on PostgreSQL", LIMIT, () =>
  atEach(MOMENTS, async () => {
    const place = await server.database();
    const pool = poolOn(place);
    async function traces() {
      const found: string[] = [];
      for (const { name } of (await pool.query("SELECT relname AS name FROM pg_stat_user_tables")).rows) {
        const { rows } = await pool.query(`SELECT 1 FROM ${name} AS it WHERE strpos(it::text, $1) > 0`, [WORD]);
        if (rows.length > 0) found.push(name);
      }
      return found;
    }
    return { place, open: () => postgresStorage(pool, { leaseMs: 2000 }), traces };
  }),
);
