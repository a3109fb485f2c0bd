import pg from "pg";
import { createSessionManager, memoryStorage } from "threadkeep";
import { type PostgresPool, postgresStorage } from "threadkeep/postgres";
import { textAnswer } from "threadkeep/testing";
import { describe, expect, it } from "vitest";
import { collect, LOG, ONCE, PATIENT, rowWith, textsOf } from "../../src/testing/conformance/check.js";
import { emptyDatabases, hasServer, poolOn, realServer, sayIfSkipped, sql } from "../support/postgres.js";

const server = realServer();
const emptyDatabase = emptyDatabases(server);
sayIfSkipped("restarts, closed connections and concurrent set-up of PostgreSQL");

/** A pool whose queries pass through `around`. */
const intercepted = (
  pool: PostgresPool,
  around: <T>(text: string, send: () => Promise<T>) => Promise<T>,
): PostgresPool => ({
  async connect() {
    const client = await pool.connect();
    return {
      query: (text, values) => around(text, () => client.query(text, values)),
      release: (end) => client.release(end),
    };
  },
});

it("makes its tables on the first write, not on a read, and refuses newer ones", async () => {
  const pool = await emptyDatabase();
  const storage = postgresStorage(pool);
  expect([await storage.listRows(), await textsOf(storage)]).toEqual([[], []]);
  expect(await sql(pool, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'threadkeep%'")).toEqual([]);
  await storage.appendLog(LOG, ["a"]);
  await sql(pool, "UPDATE threadkeep_version SET version = version + 1");
  const refusal = { code: "STORAGE_FAILED", message: expect.stringContaining("Upgrade threadkeep") };
  await expect(postgresStorage(pool).getRow("k")).rejects.toMatchObject(refusal);
  await expect(postgresStorage(pool).appendLog(LOG, ["b"])).rejects.toMatchObject(refusal);
});

it("keeps apart the rows, logs and locks of agents that share a database", async () => {
  const pool = await emptyDatabase();
  const agents = ["main", "o'brien"].map((agent) => ({ agent, storage: postgresStorage(pool, { agent }) }));
  for (const { agent, storage } of agents) {
    const lock = await storage.lock("k", ONCE);
    await storage.updateRow("k", () => rowWith({ agent }), { lock });
    await storage.appendLog(LOG, [agent], { lock });
  }
  for (const { agent, storage } of agents) {
    expect([await storage.listRows(), await textsOf(storage)]).toEqual([[["k", rowWith({ agent })]], [agent]]);
  }
});

it("round-trips lines that hold a raw NUL or lone surrogate", async () => {
  const storage = postgresStorage(await emptyDatabase());
  const lines = ["\0", "a\ud800", '"\\u0000"', "\udc00\ud800"];
  await storage.appendLog(LOG, lines);
  expect((await collect(storage.readLogBackward(LOG))).map(({ text }) => text).reverse()).toEqual(lines);
});

it("runs thirty open turns on a pool of one connection", async () => {
  const storage = postgresStorage(await emptyDatabase({ max: 1 }));
  const model = { id: "test/model", contextWindow: 100_000 };
  const sessions = createSessionManager({ storage, model, llm: "offline", tokenCounter: (text) => text.length });
  const turns = await Promise.all(Array.from({ length: 30 }, (_, index) => sessions.begin(`chat${index}`, "hi")));
  await Promise.all(turns.map(({ session }) => session.append(textAnswer("hello"))));
  expect((await Promise.all(turns.map((turn) => turn.end()))).map(({ text }) => text)).toEqual(Array(30).fill("hello"));
  await sessions.close();
});

it("stores a write once when its answer is lost and it is sent again", async () => {
  const pool = await emptyDatabase();
  let lost = 0;
  let loseNext = false;
  const storage = postgresStorage(
    intercepted(pool, async (text, send) => {
      const result = await send();
      if (!loseNext || !text.includes("threadkeep_finish")) return result;
      [loseNext, lost] = [false, lost + 1];
      throw new Error("Connection terminated unexpectedly");
    }),
  );
  const lock = await storage.lock("k", ONCE);
  const writes = [
    () => storage.writeLog("b.jsonl", ["first"], { lock }),
    () => storage.appendLog("b.jsonl", ["second"], { lock }),
    () => storage.renameLog("b.jsonl", LOG, { lock }),
    () => storage.updateRow("k", (row) => rowWith({ count: Number(row?.count ?? 0) + 1 }), { lock }),
  ];
  for (const write of writes) {
    loseNext = true;
    await write();
  }
  expect([lost, await textsOf(storage), (await storage.getRow("k"))?.count]).toEqual([4, ["first", "second"], 1]);
});

it("takes one round trip for an append or a short read, and two for a row update", async () => {
  const pool = await emptyDatabase();
  let trips = 0;
  const storage = postgresStorage(
    intercepted(pool, (text, send) => {
      const isSweep = text.includes("DELETE FROM threadkeep_receipts");
      if (!isSweep) trips += 1;
      return send();
    }),
  );
  await storage.appendLog(LOG, ["a"]);
  const counts: number[] = [];
  const operations = [
    () => storage.appendLog(LOG, ["b", "c"]),
    () => textsOf(storage),
    () => collect(storage.readLogBackward(LOG)),
    () => storage.updateRow("k", () => rowWith()),
  ];
  for (const operation of operations) {
    trips = 0;
    await operation();
    counts.push(trips);
  }
  expect(counts).toEqual([1, 1, 1, 2]);
});

it("leaves a slow holder its lock, and takes it from one that has gone silent", async () => {
  const pool = await emptyDatabase();
  let isCutOff = false;
  const link = intercepted(pool, (_text, send) => (isCutOff ? Promise.reject(new Error("cut off")) : send()));
  const [holder, other] = [postgresStorage(link, { leaseMs: 1500 }), postgresStorage(pool)];
  const lock = await holder.lock("k", ONCE);
  await expect(other.lock("k", { ...ONCE, acquireTimeoutMs: 2500 })).rejects.toMatchObject({ code: "SESSION_BUSY" });
  isCutOff = true;
  await (await other.lock("k", PATIENT)).release();
  isCutOff = false;
  await expect(holder.appendLog(LOG, ["late"], { lock })).rejects.toMatchObject({ code: "SESSION_LOST" });
  await lock.release();
});

it("reports a log that is replaced while it is read, rather than ending early", async () => {
  const storage = postgresStorage(await emptyDatabase());
  await storage.writeLog(LOG, Array(100).fill("x".repeat(1000)));
  const batches = storage.readLog(LOG)[Symbol.asyncIterator]();
  await batches.next();
  await storage.writeLog(LOG, ["new"]);
  await expect(batches.next()).rejects.toMatchObject({ code: "STORAGE_FAILED" });
});

it("refuses what is not a pool, an unknown option and another storage's lock", async () => {
  const invalid = expect.objectContaining({ code: "INVALID_ARGUMENT" });
  const pool = await emptyDatabase();
  for (const bad of [undefined, "postgres://", new pg.Client()])
    expect(() => postgresStorage(bad as never)).toThrow(invalid);
  for (const bad of [{ agent: "" }, { agnet: "a" }, { leaseMs: 0 }])
    expect(() => postgresStorage(pool, bad)).toThrow(invalid);
  const lock = await memoryStorage().lock("k", ONCE);
  await expect(postgresStorage(pool).appendLog(LOG, ["a"], { lock })).rejects.toEqual(invalid);
});

describe.runIf(hasServer)("on a real server", () => {
  it.each(["read\\ committed", "serializable"])("eight workers start at once under %s", async (level) => {
    const url = await server.database();
    const options = `-c default_transaction_isolation=${level}`;
    const storages = Array.from({ length: 8 }, () => postgresStorage(poolOn(url, { options })));
    await Promise.all(
      storages.map(async (storage) => {
        const lock = await storage.lock("k", PATIENT);
        await storage.appendLog(LOG, [`${(await textsOf(storage)).length}`], { lock });
        await lock.release();
      }),
    );
    expect(await textsOf(storages[0])).toEqual([..."01234567"]);
  });

  it("frees a holder whose connections have closed, long before its lease ends", async () => {
    const url = await server.database();
    const pool = new pg.Pool({ connectionString: url });
    await postgresStorage(pool, { leaseMs: 600_000 }).lock("k", ONCE);
    await pool.end();
    await expect(postgresStorage(poolOn(url)).lock("k", PATIENT)).resolves.toHaveProperty("release");
  });

  it.each(["fast", "immediate"] as const)("a holder keeps its lock and its writes through a %s stop", async (mode) => {
    const url = await server.database();
    const storage = postgresStorage(poolOn(url, { options: "-c synchronous_commit=off" }));
    const impatient = postgresStorage(poolOn(url), { retryMs: 0 });
    const lock = await storage.lock("k", ONCE);
    await storage.appendLog(LOG, ["before"], { lock });
    await server.stop(mode);
    const during = storage.appendLog(LOG, ["during"], { lock });
    await expect(impatient.getRow("k")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    await server.start();
    await expect(impatient.lock("k", ONCE)).rejects.toMatchObject({ code: "SESSION_BUSY" });
    await during;
    expect(await textsOf(impatient)).toEqual(["before", "during"]);
    await lock.release();
  });
});

it("keeps the managers of two agents apart by default, also on keys that name no agent", async () => {
  const storage = postgresStorage(await emptyDatabase({ max: 1 }));
  const [first, second] = ["first", "second"].map((agent) =>
    createSessionManager({ storage, agent, model: { id: "m", contextWindow: 8000 }, llm: "offline" }),
  );
  await first.open({ cron: "job" }).append({ role: "user", content: "A secret." });
  expect([(await first.list()).length, (await second.list()).length]).toEqual([1, 0]);
  await Promise.all([first.close(), second.close()]);
});

it("survives a connection whose greeting and whose end arrive in one packet", async () => {
  const unheard: unknown[] = [];
  class Doomed extends pg.Client {
    connect(connected: () => void) {
      setImmediate(() => {
        connected();
        if (this.listenerCount("error") === 0) unheard.push(this);
      });
    }
    query = () => Promise.reject(Object.assign(new Error("terminating connection"), { code: "57P01" }));
  }
  const storage = postgresStorage(new pg.Pool({ Client: Doomed }), { retryMs: 0 });
  await expect(storage.getRow("k")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  expect(unheard).toHaveLength(0);
});
