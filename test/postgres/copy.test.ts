import { copySessions, fileStorage, memoryStorage, type Storage } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { expect, it } from "vitest";
import { ONCE, rowWith, textsOf } from "../../src/testing/conformance/check.js";
import { exchanges, harness } from "../support/harness.js";
import { emptyDatabases } from "../support/postgres.js";
import { tempDir } from "../support/temp-dir.js";

const emptyDatabase = emptyDatabases();

async function contentsOf(storage: Storage) {
  const logs = await Promise.all(
    (await storage.listLogs()).map(async ({ name }) => [name, await textsOf(storage, name)] as const),
  );
  return { rows: new Map(await storage.listRows()), logs: new Map(logs) };
}

async function storageWith(sessions: Record<string, string[]>): Promise<Storage> {
  const storage = memoryStorage();
  for (const [key, lines] of Object.entries(sessions)) {
    await storage.writeLog(`${key}.jsonl`, lines);
    await storage.updateRow(key, () => rowWith({ sessionId: key }));
  }
  return storage;
}

it("a session goes from files to PostgreSQL and back with its context, archive and predecessor", async () => {
  const files = fileStorage({ dir: tempDir() });
  const { session, sessions, say } = harness({ storage: files, compaction: { truncateAfterCompaction: true } });
  await say("before the reset");
  await sessions.reset("chat");
  await session.append(exchanges(10, 300));
  await session.compact();
  await say("NUL \0 and half a pair \ud800");
  const [context, contents] = [await session.context(), await contentsOf(files)];
  expect(contents.logs.size).toBe(3);

  const database = postgresStorage(await emptyDatabase({ max: 1 }));
  for (const [from, to] of [
    [files, database],
    [database, fileStorage({ dir: tempDir() })],
  ]) {
    const report = await copySessions(from, to);
    expect(report).toMatchObject({ copied: [...contents.rows.keys()], unchanged: [], skipped: [] });
    expect(new Set(report.logs)).toEqual(new Set(contents.logs.keys()));
    expect(await contentsOf(to)).toEqual(contents);
    expect(await harness({ storage: to }).session.context()).toEqual(context);
  }
});

it("an interrupted copy leaves no row without its transcript, and a rerun does only the rest", async () => {
  const [from, to] = [await storageWith({ a: ["1"], b: ["2"], c: ["3"] }), memoryStorage()];
  const writeLog: Storage["writeLog"] = (name, ...rest) =>
    name === "b.jsonl" ? Promise.reject(new Error("cut off")) : to.writeLog(name, ...rest);
  await expect(copySessions(from, { ...to, writeLog })).rejects.toThrow("cut off");
  expect(await to.getRow("b")).toBeUndefined();
  expect(await copySessions(from, to)).toEqual({
    copied: ["b"],
    unchanged: ["a", "c"],
    logs: ["b.jsonl"],
    skipped: [],
  });
  await from.appendLog("a.jsonl", ["more"]);
  expect((await copySessions(from, to)).copied).toEqual(["a"]);
  expect(await contentsOf(to)).toEqual(await contentsOf(from));
});

it("what differs in the destination is reported and left, and overwrite keeps a backup", async () => {
  const [from, to] = [await storageWith({ a: ["1"], b: ["2"] }), await storageWith({ a: ["1", "newer"], b: ["2"] })];
  await to.updateRow("b", (row) => row && { ...row, label: "newer" });
  const before = await contentsOf(to);
  expect((await copySessions(from, to)).skipped).toMatchObject(["a", "b"].map((key) => ({ key, reason: "conflict" })));
  expect(await contentsOf(to)).toEqual(before);
  expect(await copySessions(from, to, { overwrite: true })).toMatchObject({ copied: ["a", "b"], skipped: [] });
  const after = await contentsOf(to);
  expect(after.rows).toEqual((await contentsOf(from)).rows);
  expect([...after.logs.values()].sort()).toEqual([["1"], ["1", "newer"], ["2"]]);
});

it("a key that is in a turn on either side, or has an unsafe id, is reported and the rest are copied", async () => {
  const [from, to] = [await storageWith({ a: ["1"], b: ["2"], c: ["3"] }), memoryStorage()];
  await from.updateRow("d", () => rowWith({ sessionId: "../d" }));
  const locks = [await from.lock("a", ONCE), await to.lock("b", ONCE)];
  expect(await copySessions(from, to, { acquireTimeoutMs: 0 })).toMatchObject({
    copied: ["c"],
    logs: ["c.jsonl"],
    skipped: [
      { key: "a", reason: "busy" },
      { key: "b", reason: "busy" },
      { key: "d", reason: "invalid" },
    ],
  });
  await Promise.all(locks.map((lock) => lock.release()));
  await expect(copySessions(from, from)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

const manySessions = () => storageWith(Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`k${at}`, ["1"]])));

it("an abort stops a copy with no lock left, and the rerun reports keys in the source's order", async () => {
  const [from, to, stop] = [await manySessions(), memoryStorage(), new AbortController()];
  const updateRow: Storage["updateRow"] = (key, ...rest) => {
    if (key === "k5") stop.abort(new Error("enough"));
    return to.updateRow(key, ...rest);
  };
  await expect(copySessions(from, { ...to, updateRow }, { signal: stop.signal })).rejects.toThrow("enough");
  const done = new Map(await to.listRows());
  const rest = (await from.listRows()).map(([key]) => key).filter((key) => !done.has(key));
  expect(rest).toContain("k99");
  expect(await copySessions(from, to, { acquireTimeoutMs: 0 })).toMatchObject({ copied: rest, skipped: [] });
});

it("a transcript that rows share is replaced once, with one backup", async () => {
  const [from, to] = [await storageWith({ a: ["1"] }), await storageWith({ a: ["other"] })];
  await from.updateRow("alias", () => rowWith({ sessionId: "a" }));
  expect(await copySessions(from, to, { overwrite: true })).toMatchObject({ logs: ["a.jsonl"], skipped: [] });
  expect([...(await contentsOf(to)).logs.values()].sort()).toEqual([["1"], ["other"]]);
});
