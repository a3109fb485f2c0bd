import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import type { SessionEntry, Storage } from "threadkeep";
import { type PostgresPool, postgresStorage } from "threadkeep/postgres";
import { describe, expect, it, vi } from "vitest";
import { hashOf } from "../../src/shared/hash.js";
import { literal } from "../../src/storage/postgres/literal.js";
import { withScanningQueries } from "../../src/storage/scanning.js";
import { TAG } from "../../src/store/tags.js";
import { ONCE, rowWith } from "../../src/testing/conformance/check.js";
import { emptyDatabases, hasServer, poolOn, realServer, sayIfSkipped, sql } from "../support/postgres.js";

const server = realServer();
const emptyDatabase = emptyDatabases(server);
sayIfSkipped("migration beside other workers, and the cost of queries");

const RELEASED = readFileSync(new URL("../fixtures/001c796/postgres/dump.sql", import.meta.url), "utf8");
const header = (key: string) => JSON.stringify({ threadkeep: { key } });
const keysOf = (rows: Array<[string, SessionEntry]>) => rows.map(([key]) => key);

/** Writes as release 001c796 does, which knows no tags. */
function oldWorker(pool: PostgresPool) {
  const write = (call: string) => sql(pool, `SELECT threadkeep_finish('${randomUUID()}', ${call})`);
  return {
    put: (key: string, row: SessionEntry) =>
      sql(
        pool,
        `INSERT INTO threadkeep_rows (agent, key_hash, key, entry)
         VALUES ('main', '${hashOf(key)}', ${literal(key)}, ${literal(JSON.stringify(row))})
         ON CONFLICT (agent, key_hash) DO UPDATE SET entry = excluded.entry`,
      ),
    append: (name: string, line: string) =>
      write(`threadkeep_append('main', '${name}', '${randomUUID()}', ${literal(line && `${line}\n`)})`),
  };
}

/** The released tables with `count` chats: ten to an owner, and the oldest third of them cron jobs. */
async function fill(pool: PostgresPool, count: number) {
  const keys = Array.from({ length: count }, (_, n) => `agent:main:${n < count / 3 ? "cron" : "chat"}:${n}`);
  await sql(pool, RELEASED);
  await sql(
    pool,
    `TRUNCATE threadkeep_rows, threadkeep_logs CASCADE;
     INSERT INTO threadkeep_rows (agent, key_hash, key, entry)
       SELECT 'main', pair ->> 1, pair ->> 0, json_build_object('sessionId', 's' || n, 'updatedAt', n, 'owner', 'o' || n % ${count / 10},
         'unanswered', CASE WHEN n % 20 = 0 THEN 1 END)
       FROM json_array_elements('${JSON.stringify(keys.map((key) => [key, hashOf(key)]))}') WITH ORDINALITY AS pairs (pair, n);
     INSERT INTO threadkeep_logs (id, agent, name, bytes)
       SELECT key_hash::uuid, 'main', entry::json ->> 'sessionId' || '.jsonl', 50 FROM threadkeep_rows;
     INSERT INTO threadkeep_lines
       SELECT key_hash::uuid, 0, json_build_object('threadkeep', json_build_object('key', key)) FROM threadkeep_rows`,
  );
}

/** A pool that shows `see` each query before it is sent. */
const watched = (pool: PostgresPool, see: (text: string, values?: unknown[]) => unknown): PostgresPool => ({
  async connect() {
    const client = await pool.connect();
    return {
      async query(text, values) {
        await see(text, values);
        return client.query(text, values);
      },
      release: (end) => client.release(end),
    };
  },
});

async function pagedRows(storage: Storage, tags: string[], limit: number) {
  const rows: Array<[string, SessionEntry]> = [];
  for (;;) {
    const last = rows.at(-1);
    const page = await storage.findRows({ tags, limit, after: last && { key: last[0], updatedAt: last[1].updatedAt } });
    rows.push(...page);
    if (page.length < limit) return rows;
  }
}

it("answers as a scan does, whichever release wrote last", { timeout: 120_000 }, async () => {
  const pool = await emptyDatabase();
  const storage = postgresStorage(pool);
  const [old, scan] = [oldWorker(pool), withScanningQueries({ ...storage })];
  await storage.deleteLog("none.jsonl");
  const key = fc.constantFrom("a", "b", "agent:main:cron:c", "agent:main:cron:d");
  const name = fc.constantFrom("a.jsonl", "a_.jsonl", "ab.jsonl", "B.jsonl");
  const line = fc.constantFrom("", "text", header("a"), header("b"));
  const row = fc.record({ owner: fc.constantFrom("x", "y"), updatedAt: fc.nat(3) }).map(rowWith);
  const step = fc.oneof(
    fc.tuple(key, fc.option(row, { nil: undefined })).map(
      ([k, r]) =>
        () =>
          storage.updateRow(k, () => r),
    ),
    fc.tuple(key, row).map(
      ([k, r]) =>
        () =>
          old.put(k, r),
    ),
    fc.tuple(name, line).map(
      ([n, l]) =>
        () =>
          storage.appendLog(n, [l]),
    ),
    fc.tuple(name, line).map(
      ([n, l]) =>
        () =>
          old.append(n, l),
    ),
    fc.tuple(name, line, line).map(
      ([n, ...lines]) =>
        () =>
          storage.writeLog(n, lines),
    ),
    fc.tuple(name, name).map(
      ([n, to]) =>
        async () =>
          (await storage.statLog(to)) ?? storage.renameLog(n, to),
    ),
    name.map((n) => () => storage.deleteLog(n)),
    fc.constant(() => sql(pool, "SELECT threadkeep_settle()")),
    fc.constant(() => sql(pool, "UPDATE threadkeep_row_index SET version = 99, tags = '{}'")),
    fc.constant(() => sql(pool, "UPDATE threadkeep_log_index SET version = 99, tags = '{}'")),
  );
  const tags = fc.subarray([TAG.owner("x"), TAG.synthetic]);
  const logQuery = fc.record(
    {
      tag: fc.constantFrom(TAG.key("a"), TAG.key("b")),
      prefix: fc.constantFrom("a", "a_", "a.jsonl", "\0"),
      after: fc.oneof(name, fc.constant("a\0")),
      limit: fc.nat(3),
    },
    { requiredKeys: [] },
  );
  const agrees = fc.asyncProperty(fc.array(step, { maxLength: 6 }), tags, logQuery, async (steps, tags, query) => {
    for (const take of steps) await take();
    const expected = await scan.findRows({ tags });
    if (steps.length % 2) expect(await storage.countRows({ tags })).toBe(expected.length);
    const found = await pagedRows(storage, tags, 2);
    expect(keysOf(found).sort()).toEqual(keysOf(expected).sort());
    expect(found.map(([, { updatedAt }]) => updatedAt)).toEqual(expected.map(([, { updatedAt }]) => updatedAt));
    for (const each of [query, { tag: TAG.key("a") }])
      expect(await storage.findLogs(each)).toEqual(await scan.findLogs(each));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 150, endOnFailure: true });
});

it("writes before anything old is tagged, and resumes tagging where it was cut off", async () => {
  const pool = await emptyDatabase();
  await fill(pool, 1200);
  let batches = 0;
  const counted = (most: number) =>
    postgresStorage(
      watched(pool, (text) => {
        if (text.includes("FROM threadkeep_retag") && ++batches > most) throw new Error("killed");
      }),
    );
  await counted(0).updateRow("new", () => rowWith({ owner: "o1" }));
  await expect(counted(2).findRows({})).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  batches = 0;
  // Of five batches, two were stored.
  expect([await counted(9).countRows({ tags: [TAG.owner("o1")] }), batches]).toEqual([11, 3]);
  // The release before refuses to start on a higher version.
  expect(await sql(pool, "SELECT version FROM threadkeep_version")).toEqual([{ version: 1 }]);
});

it.runIf(hasServer)("does not give a row the tags that it had before an old worker changed it", async () => {
  const pool = await emptyDatabase();
  await postgresStorage(pool).deleteLog("none.jsonl");
  const put = (owner: string) => oldWorker(pool).put("k", rowWith({ owner }));
  await put("before");
  await postgresStorage(watched(pool, (text) => text.includes("FROM threadkeep_retag") && put("after"))).findRows({});
  expect(keysOf(await postgresStorage(pool).findRows({ tags: [TAG.owner("after")] }))).toEqual(["k"]);
});

it("leaves a row's tags alone when only its time changes, and needs no tagging after its own writes", async () => {
  const pool = await emptyDatabase();
  const sent: string[] = [];
  const storage = postgresStorage(watched(pool, (text) => sent.push(text)));
  await storage.appendLog("a.jsonl", [header("k")]);
  // The first write starts a sweep, whose statements are not what is counted here.
  await storage.close();
  await storage.writeLog("b.jsonl", [header("k")]);
  await storage.renameLog("b.jsonl", "c.jsonl");
  await storage.updateRow("k", () => rowWith({ owner: "x", updatedAt: 1 }));
  const tags = () => sql(pool, "SELECT xmin::text, tag FROM threadkeep_row_tags ORDER BY tag");
  const before = await tags();
  await storage.updateRow("k", (row) => row && { ...row, updatedAt: 2 });
  expect(await tags()).toEqual(before);
  sent.length = 0;
  const found = [await storage.findRows({ tags: [TAG.owner("x")] }), await storage.findLogs({ tag: TAG.key("k") })];
  expect([found[0].length, found[1].length, sent.length]).toEqual([1, 2, 2]);

  await postgresStorage(pool).deleteLog("none.jsonl");
  const moved = "SELECT 1 FROM threadkeep_row_index WHERE updated_at <> listed_at";
  await vi.waitFor(async () => expect(await sql(pool, moved)).toEqual([]), 10_000);
});

it("keeps no name of what was deleted, in an index or in a receipt of either release", async () => {
  const pool = await emptyDatabase();
  await sql(pool, RELEASED);
  await oldWorker(pool).append("zebra-1.jsonl", header("zebra"));
  const storage = postgresStorage(pool);
  await storage.appendLog("zebra-2.jsonl", [header("zebra")]);
  await storage.updateRow("zebra", () => rowWith({ owner: "zebra" }));
  for (const { name } of await storage.findLogs({ tag: TAG.key("zebra") })) await storage.deleteLog(name);
  await storage.updateRow("zebra", () => undefined);
  const tables = await sql(pool, "SELECT tablename FROM pg_tables WHERE tablename LIKE 'threadkeep%'");
  for (const { tablename } of tables as Array<{ tablename: string }>)
    expect(await sql(pool, `SELECT * FROM ${tablename} AS t WHERE t::text LIKE '%zebra%'`)).toEqual([]);
});

it("removes the parts of a log whose writer has lost its lock, and keeps a finished one", async () => {
  const pool = await emptyDatabase();
  const storage = postgresStorage(pool);
  const lock = await storage.lock("k", ONCE);
  const part = "x".repeat(1024 * 1024);
  await storage.writeLog("whole.jsonl", [part, "end"], { lock });
  let left: unknown[] = [];
  async function* overtaken() {
    yield part;
    await (await storage.lock("k", { ...ONCE, staleMs: 0 })).release();
    left = await sql(pool, "SELECT name FROM threadkeep_logs");
  }
  await expect(storage.writeLog("cut.jsonl", overtaken(), { lock })).rejects.toMatchObject({ code: "SESSION_LOST" });
  await lock.release();
  expect(left).toEqual([{ name: "whole.jsonl" }]);
});

describe.runIf(hasServer)("on a real server", () => {
  it("lets old workers write while a long transaction holds up several new ones", async () => {
    const url = await server.database();
    const pool = poolOn(url);
    await fill(pool, 600);
    const long = await pool.connect();
    await long.query("BEGIN; UPDATE threadkeep_logs SET bytes = bytes WHERE name = 's1.jsonl'");
    const counts = [1, 2, 3].map(() => postgresStorage(poolOn(url)).countRows({ tags: [TAG.owner("o1")] }));
    const waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND mode = 'ShareRowExclusiveLock'";
    await vi.waitFor(async () => expect(await sql(pool, waiting)).not.toEqual([]), { timeout: 10_000, interval: 5 });
    await oldWorker(pool).put("during", rowWith({ owner: "o1" }));
    await long.query("COMMIT").finally(() => long.release());
    expect(await Promise.all(counts)).toEqual([11, 11, 11]);
  });

  it("changes a row by the whole of its primary key", async () => {
    const pool = poolOn(await server.database(), { max: 1 });
    await fill(pool, 1000);
    const sent: string[] = [];
    await postgresStorage(watched(pool, (text) => void sent.push(text))).updateRow("k", () => rowWith());
    const read = sent.flatMap((text) => text.match(/SELECT entry FROM threadkeep_rows WHERE .*(?=\) AS entry)/) ?? []);
    const { rows } = await pool.query(`EXPLAIN (FORMAT JSON) ${read[0]}`);
    expect(rows[0]["QUERY PLAN"][0].Plan["Index Cond"]).toMatch(/agent = .* AND .*key_hash = /);
  });

  it("reads about as many pages for a query among many chats as among few", { timeout: 600_000 }, async () => {
    async function pagesRead(count: number) {
      const pool = poolOn(await server.database(), { max: 1 });
      await fill(pool, count);
      let last: [string, unknown[] | undefined] = ["", []];
      const storage = postgresStorage(
        watched(pool, (text, values) => {
          if (text.includes("FROM threadkeep_find_")) last = [text, values];
        }),
      );
      const pages: number[] = [];
      for (const query of [
        ...[[], [TAG.owner("o1")], [TAG.pending], [TAG.synthetic], [TAG.log("s7.jsonl")]].map(
          (tags) => () => storage.findRows({ tags, limit: 10 }),
        ),
        () => storage.findRows({ tags: [TAG.synthetic], limit: 10, after: { key: "", updatedAt: 50 } }),
        () => storage.findRows({ tags: [TAG.synthetic, TAG.owner("o1")], limit: 3 }),
        () => storage.findLogs({ tag: TAG.key("agent:main:cron:7") }),
        () => storage.findLogs({ prefix: "s77." }),
        () => storage.findLogs({ after: "s5", limit: 10 }),
      ]) {
        expect(await query()).not.toEqual([]);
        await query();
        const { rows } = await pool.query(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${last[0]}`, last[1]);
        const { Plan } = rows[0]["QUERY PLAN"][0];
        pages.push(Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"]);
      }
      return pages;
    }
    const [few, many] = [await pagesRead(1000), await pagesRead(Number(process.env.THREADKEEP_ROWS ?? 8000))];
    expect(many.filter((pages, index) => pages > 2 * few[index] + 10)).toEqual([]);
  });
});
