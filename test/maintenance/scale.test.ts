import { fileStorage, memoryFileSystem, memoryStorage, type Storage, withScanningQueries } from "threadkeep";
import { expect, test, vi } from "vitest";
import { DAY, maintained } from "./support.js";

/** Notes the size of each answer to a query, and refuses to list the whole store. */
function watched(inner: Storage) {
  const pages: number[] = [];
  const keys = new Set<string>();
  const whole = () => Promise.reject(new Error("The whole store was asked for."));
  const storage: Storage = {
    ...inner,
    listRows: whole,
    listLogs: whole,
    countRows: whole,
    async findRows(query) {
      const rows = await inner.findRows(query);
      pages.push(rows.length);
      for (const [key] of rows) keys.add(key);
      return rows;
    },
    async findLogs(query) {
      const logs = await inner.findLogs(query);
      pages.push(logs.length);
      return logs;
    },
  };
  return { storage, pages, keys };
}

test("an automatic pass reads only synthetic rows", async () => {
  const { storage, keys } = watched(memoryStorage());
  const { seed, send } = maintained({}, { storage });
  for (const key of ["agent:main:chat:a", "agent:main:main", "hook:old"]) await seed(key, 40 * DAY);
  await send("b");
  expect([...keys]).toEqual(["hook:old"]);
  expect(await storage.getRow("hook:old")).toBeUndefined();
});

test.each(["settle", "close"] as const)("no turn waits for a pass, and %s does", async (wait) => {
  const { sessions, storage, seed, keys } = maintained();
  await seed("hook:old", 40 * DAY);
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  const { findRows } = storage;
  vi.spyOn(storage, "findRows").mockImplementation((query) => opened.then(() => findRows(query)));
  for (const chat of ["a", "b"]) await sessions.turn(chat, "Hello", () => {});
  const waiting = sessions[wait]().then(keys);
  setImmediate(open);
  expect(await waiting).toEqual(["agent:main:chat:a", "agent:main:chat:b"]);
});

test("a disk budget over many pages takes the oldest, and a dry run reports the same", async () => {
  const inner = memoryStorage();
  const { storage, pages } = watched(inner);
  const { seed, sessions, clock } = maintained({ maxDiskBytes: 400_000, highWaterBytes: 150_000 }, { storage });
  for (let n = 0; n < 1200; n++) await seed(`agent:main:chat:c${n}`, n, 100);
  for (let n = 0; n < 1100; n++) {
    const time = new Date(clock.now() - n * 1000).toISOString().replaceAll(":", "-");
    await storage.appendLog(`x${n}.jsonl.reset.${time}`, ["x".repeat(99)]);
  }
  const copy = "2026-01-02T03-04-05-678Z_c1199.jsonl";
  await storage.updateRow("agent:main:chat:c1199", (row) => row && { ...row, sessionFile: copy });
  const others = [copy, "C1199-topic-7.jsonl", "c1199.trajectory.jsonl"];
  for (const name of others) await storage.appendLog(name, ['{"type":"session","version":3,"id":"c1199"}']);
  const dry = await sessions.cleanup({ dryRun: true });
  const report = await sessions.cleanup();
  expect({ ...dry, dryRun: false, applied: true, appliedCount: dry.afterCount }).toEqual(report);
  expect(report.deletedFiles.slice(0, 1100).map(({ name }) => name.split(".")[0])).toEqual(
    Array.from({ length: 1100 }, (_, n) => `x${1099 - n}`),
  );
  const left = Array.from({ length: report.afterCount }, (_, n) => `c${n}`).sort();
  expect((await inner.listRows()).map(([, row]) => row.sessionId).sort()).toEqual(left);
  expect((await inner.listLogs()).map(({ name }) => name.split(".")[0]).sort()).toEqual(left);
  expect(report).toMatchObject({ beforeCount: 1200, protected: { byReason: { chat: left.length } } });
  const after = (await sessions.cleanup()).diskBudget?.totalBytesBefore;
  expect(report.diskBudget?.totalBytesAfter).toBe(after);
  expect(after).toBeGreaterThan(149_000);
  expect(after).toBeLessThanOrEqual(150_000);
  expect(Math.max(...pages)).toBeLessThanOrEqual(1000);
});

test("a dry run works on a folder that may only be read, and a real one fails", async () => {
  const fs = memoryFileSystem();
  const writer = maintained({}, { storage: fileStorage({ dir: "/s", fs }) });
  await writer.seed("hook:old", 40 * DAY);
  const refuse = (): never => {
    throw Object.assign(new Error("EROFS"), { code: "EROFS" });
  };
  const open: typeof fs.open = (path, mode) => (mode === "read" ? fs.open(path, mode) : refuse());
  const readOnly = { ...fs, open, rename: refuse, link: refuse, remove: refuse, touch: refuse, makeDir: refuse };
  const { sessions } = maintained({}, { storage: fileStorage({ dir: "/s", fs: readOnly }) });
  expect(await sessions.cleanup({ dryRun: true })).toMatchObject({ pruned: 1, archived: [{ name: "old.jsonl" }] });
  await expect(sessions.cleanup()).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  await sessions.close();
});

test("a storage without queries is told its upgrade step, which works", async () => {
  const { findRows: _, countRows: __, findLogs: ___, ...plain } = memoryStorage();
  expect(() => maintained({}, { storage: plain as Storage })).toThrow(/findRows.*withScanningQueries/);
  const storage = withScanningQueries({ ...plain, forAgent: () => ({ ...plain }) });
  const { seed, sessions } = maintained({}, { storage });
  await seed("hook:old", 40 * DAY);
  expect((await sessions.cleanup()).pruned).toBe(1);
});
