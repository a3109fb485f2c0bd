import { type DurableObjectSqlite, sqliteStorage } from "threadkeep/sqlite";
import { storageConformance } from "threadkeep/testing";
import { describe, expect, it } from "vitest";
import { connect, hasSqlite } from "../support/sqlite.js";

const PATIENT = { acquireTimeoutMs: 0, staleMs: 3_600_000 };

/** One start of an object, with the rules and limits that Cloudflare documents. */
function objectOn(db = connect(":memory:")): DurableObjectSqlite {
  function exec(query: string, ...values: unknown[]) {
    if (/^\s*(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|PRAGMA)/im.test(query)) throw new Error("not authorized");
    if (query.length > 100_000 || values.length > 100) throw new Error("statement too large");
    const bound = values.map((value) => {
      if (ArrayBuffer.isView(value)) throw new Error("a blob is an ArrayBuffer");
      const given = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
      if (Object(given).length > 2_000_000) throw new Error("string or blob too big");
      return given;
    });
    const isScript = query.includes(";");
    if (isScript) db.exec(query);
    const rows = (isScript ? [] : db.prepare(query).all(...bound)) as Record<string, unknown>[];
    for (const row of rows)
      for (const [name, value] of Object.entries(row))
        if (value instanceof Uint8Array) row[name] = value.slice().buffer;
    return { toArray: () => rows };
  }
  return {
    sql: { exec },
    transactionSync(work) {
      db.exec("SAVEPOINT work");
      try {
        return work();
      } catch (error) {
        db.exec("ROLLBACK TO work");
        throw error;
      } finally {
        db.exec("RELEASE work");
      }
    },
  };
}

describe.runIf(hasSqlite)("SQLite in a Durable Object", () => {
  const fixture = () => {
    const object = objectOn();
    return { open: () => sqliteStorage(object) };
  };
  for (const { name, run } of storageConformance(fixture)) it(name, run);

  it("keeps lines and rows that are larger than a record, and blanks every part of them", async () => {
    const db = connect(":memory:");
    const storage = sqliteStorage(objectOn(db));
    const text = "€secret".repeat(400_000);
    await storage.writeLog("a.jsonl", [text, "next"]);
    await storage.updateRow("k", () => ({ sessionId: "a", updatedAt: 1, text }));

    const lines: string[] = [];
    for await (const batch of storage.readLog("a.jsonl")) lines.push(...batch.map((line) => line.text));
    expect(lines.map((line) => line === text || line.slice(0, 9))).toEqual([true, "next"]);
    expect((await storage.listRows())[0]?.[1].text === text).toBe(true);

    await storage.deleteLog("a.jsonl");
    await storage.updateRow("k", () => undefined);
    expect(db.prepare("SELECT id FROM threadkeep_texts WHERE body <> zeroblob(length(body))").all()).toEqual([]);
  });

  it("takes over at once the lock that the object held before it was restarted", async () => {
    const db = connect(":memory:");
    const before = await sqliteStorage(objectOn(db)).lock("k", PATIENT);
    const storage = sqliteStorage(objectOn(db));
    const lock = await storage.lock("k", PATIENT);
    await expect(storage.appendLog("a.jsonl", ["late"], { lock: before })).rejects.toMatchObject({
      code: "SESSION_LOST",
    });
    await Promise.all([before.release(), lock.release()]);
  });

  it("says what to give in place of ctx.storage.sql", () => {
    expect(() => sqliteStorage(objectOn().sql as never)).toThrow(/give it ctx.storage,/);
  });
});
