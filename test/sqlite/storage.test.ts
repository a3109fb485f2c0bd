import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import type { SessionEntry, Storage } from "threadkeep";
import { type SqliteDatabase, sqliteStorage } from "threadkeep/sqlite";
import { describe, expect, it } from "vitest";
import { connect, emptySqlite, hasSqlite } from "../support/sqlite.js";

const ONCE = { acquireTimeoutMs: 0, staleMs: 60_000 };
const rowWith = (fields: object = {}) => ({ sessionId: "s", updatedAt: 1, ...fields }) as SessionEntry;
const header = (key: string) => JSON.stringify({ type: "session", threadkeep: { key } });
const pragma = (db: SqliteDatabase, name: string) => Object.values(db.prepare(`PRAGMA ${name}`).all()[0] as object)[0];
const bytesIn = (dir: string) =>
  readdirSync(dir)
    .map((name) => readFileSync(join(dir, name), "latin1"))
    .join();

/** Shows each statement to `see` before it runs. */
function watched(db: SqliteDatabase, see: (sql: string, values: unknown[]) => void): SqliteDatabase {
  return {
    exec: (sql) => db.exec(sql),
    prepare(sql) {
      const statement = db.prepare(sql);
      const seen =
        <T>(call: (...values: unknown[]) => T) =>
        (...values: unknown[]) => {
          see(sql, values);
          return call.apply(statement, values);
        };
      return { all: seen(statement.all), run: seen(statement.run) };
    },
  };
}

it("sqliteStorage refuses what is no database, and unknown options", () => {
  const code = expect.objectContaining({ code: "INVALID_ARGUMENT" });
  const db = { exec() {}, prepare: () => ({ all: () => [], run() {} }) };
  for (const bad of [undefined, "a.db", { ...db, parallelize() {} }])
    expect(() => sqliteStorage(bad as never)).toThrow(code);
  expect(() => sqliteStorage(db, { retry: 1 } as never)).toThrow(code);
});

describe.runIf(hasSqlite)("SQLite", () => {
  it("creates nothing by reading, and reads a read-only connection that gives BigInts", async () => {
    const { file, open } = emptySqlite();
    const storage = open();
    expect([await storage.findRows({}), await storage.findLogs({}), await storage.getRow("k")]).toEqual([
      [],
      [],
      undefined,
    ]);
    expect([statSync(file).size, existsSync(`${file}-wal`)]).toEqual([0, false]);
    const info = await storage.appendLog("a.jsonl", ["a"]);
    const reader = sqliteStorage(connect(file, { readOnly: true, readBigInts: true }));
    expect(await reader.findLogs({})).toEqual([info]);
    await expect(reader.deleteLog("a.jsonl")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  });

  it("keeps agents apart", async () => {
    const one = emptySqlite().open();
    const other = one.forAgent?.("other") as Storage;
    await one.updateRow("k", () => rowWith({ owner: "ann" }));
    await one.appendLog("a.jsonl", [header("k")]);
    const locks = [await one.lock("k", ONCE), await other.lock("k", ONCE)];
    const seen = [
      other.listRows(),
      other.findRows({ tags: ["owner:ann"] }),
      other.listLogs(),
      other.findLogs({ tag: "key:k" }),
    ];
    expect((await Promise.all(seen)).flat()).toEqual([]);
    expect(await other.getRow("k")).toBeUndefined();
    for (const lock of locks) await lock.release();
  });

  it("refuses newer tables, also when they appear while it runs", async () => {
    const { file, open } = emptySqlite();
    const running = open();
    await running.updateRow("k", () => rowWith());
    connect(file).exec("UPDATE threadkeep_state SET version = 99");
    for (const storage of [running, open()]) {
      await expect(storage.getRow("k")).rejects.toThrow(/version 99.*Upgrade threadkeep/);
      await expect(storage.updateRow("k", () => undefined)).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    }
  });

  it.each(["another connection", "the same connection"])(
    "lets timers run while %s has a transaction open",
    async (whose) => {
      const { file } = emptySqlite();
      const db = connect(file, { timeout: 600_000 });
      const storage = sqliteStorage(db);
      await storage.updateRow("k", () => rowWith());
      const host = whose === "the same connection" ? db : connect(file);
      host.exec("BEGIN IMMEDIATE; CREATE TABLE mine (a)");
      const written = storage.appendLog("a.jsonl", ["a"]);
      await expect(sqliteStorage(db, { retryMs: 20 }).deleteLog("b.jsonl")).rejects.toThrow(/End the transaction/);
      host.exec("ROLLBACK");
      expect(await storage.statLog((await written).name)).toMatchObject({ bytes: 2 });
      expect(pragma(db, "busy_timeout")).toBe(600_000);
    },
  );

  it("waits for the disk at each commit of a row or a line, whatever the host chose", async () => {
    const db = connect(emptySqlite().file);
    const levels: unknown[] = [];
    const storage = sqliteStorage(watched(db, (sql) => sql === "COMMIT" && levels.push(pragma(db, "synchronous"))));
    const lock = await storage.lock("k", ONCE);
    db.exec("PRAGMA synchronous = OFF");
    await storage.updateRow("k", () => rowWith(), { lock });
    await storage.appendLog("a.jsonl", ["a"], { lock });
    expect(levels).toEqual([1, 2, 2]);
    await lock.release();
  });

  it("takes the lock of a process that has ended at once, and of another container's when it falls silent", async () => {
    const { file, open } = emptySqlite();
    const [db, one, other] = [connect(file), open(), open()];
    const pretend = (field: string, value: string) =>
      db.exec(`UPDATE threadkeep_locks SET process = json_set(process, '$.${field}', ${value})`);
    await one.lock("k", ONCE);
    pretend("pid", "2147483646");
    await other.lock("k", ONCE);
    pretend("host", "'elsewhere'");
    await expect(one.lock("k", ONCE)).rejects.toMatchObject({ code: "SESSION_BUSY" });
    db.exec("UPDATE threadkeep_locks SET seen_at = seen_at - 11000, token = 'theirs'");
    await (await one.lock("k", ONCE)).release();
  });

  it("serves a lock's waiters in the order of their arrival", async () => {
    const { open } = emptySqlite();
    const first = await open().lock("k", ONCE);
    const order: number[] = [];
    const waits = [];
    for (const place of [0, 1, 2, 3]) {
      const taken = open().lock("k", { ...ONCE, acquireTimeoutMs: 60_000 });
      waits.push(taken.then((lock) => order.push(place) && lock.release()));
      await sleep(20);
    }
    await Promise.all([first.release(), ...waits]);
    expect(order).toEqual([0, 1, 2, 3]);
  });

  it("tags again what an earlier release tagged", async () => {
    const { file, open } = emptySqlite();
    const storage = open();
    await storage.updateRow("k", () => rowWith({ owner: "ann" }));
    const info = await storage.appendLog("a.jsonl", [header("k")]);
    connect(file).exec(`DELETE FROM threadkeep_row_tags; DELETE FROM threadkeep_log_tags;
      UPDATE threadkeep_rows SET tags_version = 0; UPDATE threadkeep_logs SET tags_version = 0`);
    expect([await storage.countRows({ tags: ["owner:ann"] }), await storage.findLogs({ tag: "key:k" })]).toEqual([
      1,
      [info],
    ]);
  });

  it("answers queries from indexes, without sorting", async () => {
    const db = connect(emptySqlite().file);
    const plans: string[] = [];
    const storage = sqliteStorage(
      watched(db, (sql, values) => {
        if (!/threadkeep_(row|log|line|text|blank|lock)/.test(sql)) return;
        for (const step of db.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(...values))
          plans.push((step as { detail: string }).detail);
      }),
    );
    await storage.updateRow("k", () => rowWith());
    await storage.appendLog("a.jsonl", [header("k")]);
    await storage.findRows({ tags: ["a", "b"], limit: 1, after: { key: "k", updatedAt: 1 } });
    await storage.findLogs({ tag: "key:k", after: "a" });
    await storage.findLogs({ prefix: "a" });
    await storage.deleteLog("a.jsonl");
    expect(plans.length).toBeGreaterThan(10);
    expect(plans.filter((step) => /^SCAN (?!\(subquery|.*nameless)|TEMP B-TREE/.test(step))).toEqual([]);
  });

  it("leaves no byte of what is deleted, however the pages were shuffled before", async () => {
    const { dir, open } = emptySqlite();
    const storage = open();
    const step = fc.record({
      chat: fc.nat(59),
      size: fc.oneof(fc.nat(30), fc.nat(150), fc.nat(900)),
      isEnd: fc.nat(14),
    });
    const remove = async (chat: number) => {
      await storage.deleteLog(`${chat}.jsonl`);
      await storage.updateRow(`secret${chat}.`, () => undefined);
    };
    for (const { chat, size, isEnd } of fc.sample(fc.noBias(step), { seed: 1, numRuns: 900 })) {
      const text = `secret${chat}.`.repeat(size + 1);
      await storage.updateRow(`secret${chat}.`, () => rowWith({ owner: `secret${chat}.`, text }));
      await storage.appendLog(`${chat}.jsonl`, [header(`secret${chat}.`), text]);
      if (isEnd === 0) await remove(chat);
    }
    expect(bytesIn(dir)).toMatch(/secret/);
    for (let chat = 0; chat < 60; chat++) {
      await remove(chat);
      expect(bytesIn(dir).includes(`secret${chat}.`), `chat ${chat}`).toBe(false);
    }
  });

  it("finishes a deletion that was cut short, at the next search for logs, and reuses the room", async () => {
    const { dir, file, open } = emptySqlite();
    const lines = Array.from({ length: 30 }, () => "secret".repeat(20_000));
    await open().writeLog("a.jsonl", lines);
    let blanked = 0;
    const failing = watched(connect(file), (sql) => sql.includes("zeroblob") && ++blanked > 15 && expect.fail("cut"));
    await expect(sqliteStorage(failing).deleteLog("a.jsonl")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    expect(bytesIn(dir).includes("secret")).toBe(true);
    expect(await open().findLogs({})).toEqual([]);
    expect(bytesIn(dir).includes("secret")).toBe(false);
    const pages = pragma(connect(file), "page_count");
    await open().writeLog("b.jsonl", lines);
    expect(pragma(connect(file), "page_count")).toBe(pages);
  });
});
