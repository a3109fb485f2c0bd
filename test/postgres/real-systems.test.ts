import type pg from "pg";
import { createSessionManager } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { textAnswer } from "threadkeep/testing";
import { expect, it } from "vitest";
import { TAG } from "../../src/store/tags.js";
import { collect, LOG, rowWith, textsOf } from "../../src/testing/conformance/check.js";
import { behindBouncer, hasBouncer } from "../support/pgbouncer.js";
import { hasServer, poolOn, realServer, sayIfSkipped } from "../support/postgres.js";

const server = realServer();
sayIfSkipped("failover and binary pools");
if (!hasBouncer)
  console.warn("Skipped PgBouncer: set THREADKEEP_PGBOUNCER to the program, and THREADKEEP_POSTGRES_BIN.");

/** Workers that start at once and share three chats, and then every kind of read. */
async function exercise(pools: pg.Pool[]) {
  const model = { id: "test/model", contextWindow: 100_000 };
  await Promise.all(
    pools.map(async (pool) => {
      const options = { model, llm: "offline", tokenCounter: (text: string) => text.length } as const;
      const sessions = createSessionManager({ ...options, storage: postgresStorage(pool) });
      for (const chat of ["a", "b", "c"]) {
        const turn = await sessions.begin(chat, "Grüße 🙂");
        await turn.session.append(textAnswer("hello"));
        await turn.end();
      }
      await sessions.close();
    }),
  );
  const storage = postgresStorage(pools[0]);
  await pools[0].query("UPDATE threadkeep_rows SET entry = entry");
  const rows = await storage.findRows({});
  expect([rows.length, await storage.countRows({})]).toEqual([3, 3]);
  for (const [key] of rows) {
    const [{ name }] = await storage.findLogs({ tag: TAG.key(key) });
    const lines = await collect(storage.readLog(name));
    expect(lines.filter(({ text }) => text.includes("Grüße 🙂"))).toHaveLength(pools.length);
  }
  const long = Array.from({ length: 300 }, (_, index) => `${index} é`.repeat(100));
  await storage.writeLog(LOG, long);
  expect(await textsOf(storage)).toEqual(long);
  expect(await collect(storage.readLogBackward(LOG))).toHaveLength(300);
  await storage.close();
}

it.runIf(hasServer)("works with a pool that asks for binary results", async () => {
  const url = await server.database();
  await exercise([1, 2].map(() => poolOn(url, { binary: true } as pg.PoolConfig)));
});

it.runIf(hasBouncer)("works behind PgBouncer in transaction mode", async () => {
  const url = await behindBouncer(await server.database());
  await exercise([1, 2, 3, 4].map(() => poolOn(url)));
});

it.runIf(hasServer)("leaves a connection whose server has become read-only, and writes on a new one", async () => {
  const pool = poolOn(await server.database(), { max: 1 });
  const storage = postgresStorage(pool);
  await storage.appendLog(LOG, ["before"]);
  for (const write of [() => storage.appendLog(LOG, ["after"]), () => storage.updateRow("k", () => rowWith())]) {
    await pool.query("SET default_transaction_read_only = on");
    await write();
  }
  expect([await textsOf(storage), await storage.countRows({})]).toEqual([["before", "after"], 1]);
});
