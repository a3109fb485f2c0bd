import { memoryStorage } from "threadkeep";
import { expect, test, vi } from "vitest";
import { HOUR } from "../support/lifecycle.js";
import { ENDING_MARK } from "../support/marks.js";
import { DAY, maintained } from "./support.js";

test("pruneAfter removes old synthetic rows, archives their text and keeps every other kind", async () => {
  const { seed, sessions, keys, logs } = maintained({ pruneAfter: "7d" });
  const synthetic = ["cron:a", "hook:b", "agent:main:acp:c", "agent:main:subagent:d", "agent:main:main:heartbeat"];
  const kept = [
    "agent:main:main",
    "agent:main:chat:e",
    "agent:main:x:direct:f",
    "agent:main:x:room:g",
    "hook:b:thread:h",
    "odd",
  ];
  for (const key of [...synthetic, ...kept]) await seed(key, 8 * DAY);
  await seed("hook:young", 6 * DAY);
  await seed("hook:undated", 0, 0, { updatedAt: null });
  const report = await sessions.cleanup();
  expect(await keys()).toEqual([...kept, "hook:young", "hook:undated"].sort());
  expect(report).toMatchObject({ pruned: 5, beforeCount: 13, afterCount: 8, appliedCount: 8, deletedFiles: [] });
  expect(report.protected.byReason).toEqual({ main: 1, chat: 1, direct: 1, group: 1, thread: 1, unknown: 1 });
  expect((await logs()).filter((name) => name.endsWith(".deleted"))).toHaveLength(5);
});

test("unbounded-retention: idle threads outlast the cap, and the report counts them", async () => {
  const { seed, sessions } = maintained({ maxEntries: 5 });
  for (let n = 0; n < 20; n++) await seed(`agent:main:slack:channel:c:thread:${n}`, 90 * DAY);
  await seed("hook:a");
  expect(await sessions.cleanup()).toMatchObject({
    afterCount: 21,
    protected: { count: 20, byReason: { thread: 20 } },
  });
});

test.each(["this manager", "another manager"])(
  "evicts-live: a turn held open in %s outlasts the cap",
  async (where) => {
    const { sessions, storage, send, clock, keys } = maintained({ maxEntries: 2 });
    const holder = where === "this manager" ? sessions : maintained({}, { storage }).sessions;
    const turn = await holder.begin({ hook: "oldest" }, "Hello");
    for (const hook of ["a", "b", "c"]) {
      clock.advance(HOUR);
      await send({ hook });
    }
    const left = await keys();
    await turn.end();
    expect(left).toEqual([expect.stringMatching(/hook:c$/), expect.stringMatching(/hook:oldest$/)]);
  },
);

test("evicts-live: a row that is used after the plan was made stays", async () => {
  const { seed, sessions, storage, clock, keys } = maintained();
  await seed("hook:a", 40 * DAY);
  const { lock } = storage;
  vi.spyOn(storage, "lock").mockImplementation(async (key, options) => {
    await storage.updateRow(key, (row) => row && { ...row, updatedAt: clock.now() });
    return lock(key, options);
  });
  expect(await sessions.cleanup()).toMatchObject({ removed: [], inUse: ["hook:a"] });
  expect(await keys()).toEqual(["hook:a"]);
});

test("maxEntries: writes trim in batches, and cleanup at once", async () => {
  const { sessions, keys, clock } = maintained({ maxEntries: 50 });
  const capped: number[] = [];
  sessions.on("maintenance", ({ report }) => capped.push(report.capped));
  for (let n = 0; n < 80; n++) {
    clock.advance(1);
    await sessions.open({ hook: `h${n}` }).update({ label: "x" });
    await sessions.settle();
  }
  expect(capped).toEqual([25]);
  expect(await keys()).toHaveLength(55);
  expect((await sessions.cleanup()).removed.map(({ key }) => key.slice(-2))).toEqual(["25", "26", "27", "28", "29"]);
});

test("day-old probes go first under cap pressure, and only then", async () => {
  const { seed, sessions } = maintained({ maxEntries: 3 });
  await seed("hook:older", 9 * DAY);
  await seed("agent:main:explicit:model-run-1", 2 * DAY);
  await seed("agent:main:explicit:model-run-2", HOUR);
  expect((await sessions.cleanup()).removed).toEqual([]);
  await seed("hook:new");
  expect((await sessions.cleanup()).removed).toMatchObject([{ sessionId: "model-run-1", reason: "probe" }]);
});

test("a dry run and mode warn change nothing, and report what enforce then does", async () => {
  const warn = vi.fn();
  const { seed, sessions, send, keys, logs } = maintained({ mode: "warn" }, { logger: { warn } });
  await seed("hook:a", 40 * DAY);
  for (const chat of ["x", "y", "z"]) await send(chat);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("would remove 1 sessions")]]);
  const before = [await keys(), await logs()];
  const warned = await sessions.cleanup();
  const dry = await sessions.cleanup({ dryRun: true, enforce: true });
  expect([await keys(), await logs()]).toEqual(before);
  expect(warned).toMatchObject({ mode: "warn", applied: false, wouldMutate: true });
  expect(await sessions.cleanup({ enforce: true })).toEqual({ ...dry, dryRun: false, applied: true, appliedCount: 3 });
  expect(await keys()).not.toContain("hook:a");
});

test("cron.sessionRetention removes old runs, but not the transcript that the job still names", async () => {
  const { sessions, send, clock, keys, logs } = maintained();
  const first = await send({ cron: "job" });
  clock.advance(25 * HOUR);
  const second = await send({ cron: "job" });
  expect(await keys()).toEqual([second.key, `${second.key}:run:${second.sessionId}`]);
  clock.advance(25 * HOUR);
  expect(await sessions.cleanup()).toMatchObject({ removed: [{ reason: "cron-retention" }], archived: [] });
  expect(await logs()).toEqual(
    expect.arrayContaining([`${first.sessionId}.jsonl.deleted`, `${second.sessionId}.jsonl`]),
  );
});

test("a run stays while its job is locked, or if cron.sessionRetention is false", async () => {
  const { seed, sessions, storage, lock } = maintained();
  await seed("cron:job:run:r", 2 * DAY);
  const keeping = maintained({}, { storage, config: { cron: { sessionRetention: false } } });
  expect((await keeping.sessions.cleanup()).removed).toEqual([]);
  const held = await lock("cron:job");
  expect(await sessions.cleanup()).toMatchObject({ removed: [], inUse: ["cron:job:run:r"] });
  await held.release();
  expect((await sessions.cleanup()).pruned).toBe(1);
});

test("activeKey keeps its row, in either spelling", async () => {
  const { seed, sessions, keys } = maintained();
  for (const key of ["agent:main:hook:a", "hook:b"]) await seed(key, 40 * DAY);
  await sessions.cleanup({ activeKey: "hook:a" });
  expect(await keys()).toEqual(["agent:main:hook:a"]);
});

test("fixMissing removes rows whose transcript is absent or empty", async () => {
  const { seed, sessions, storage, keys } = maintained();
  for (const id of ["absent", "empty", "whole"]) await seed(`agent:main:chat:${id}`);
  await storage.deleteLog("absent.jsonl");
  await storage.writeLog("empty.jsonl", []);
  expect((await sessions.cleanup()).missing).toBe(0);
  expect((await sessions.cleanup({ fixMissing: true })).missing).toBe(2);
  expect(await keys()).toEqual(["agent:main:chat:whole"]);
});

test("fixDmScope retires peers' rows only once dmScope is main", async () => {
  const { seed, sessions, storage, logs } = maintained();
  for (const key of ["agent:main:telegram:direct:p", "agent:main:main"]) await seed(key);
  expect((await sessions.cleanup({ fixDmScope: true })).dmScopeRetired).toBe(0);
  const shared = maintained({}, { storage, config: { session: { dmScope: "main" } } });
  expect((await shared.sessions.cleanup()).dmScopeRetired).toBe(0);
  expect((await shared.sessions.cleanup({ fixDmScope: true })).dmScopeRetired).toBe(1);
  expect(await logs()).toEqual(["main.jsonl", "p.jsonl.deleted"]);
});

test("two managers that clean up at once remove no more than one would", async () => {
  const { seed, sessions, storage, keys } = maintained({ maxEntries: 5 });
  for (let n = 0; n < 20; n++) await seed(`hook:${n}`, n);
  await Promise.all([sessions.cleanup(), maintained({ maxEntries: 5 }, { storage }).sessions.cleanup()]);
  expect(await keys()).toEqual(["hook:0", "hook:1", "hook:2", "hook:3", "hook:4"]);
});

test("processes that live for one turn each keep to the cap", async () => {
  const storage = memoryStorage();
  for (const hook of ["a", "b", "c", "d"]) await maintained({ maxEntries: 2 }, { storage }).send({ hook });
  expect(await storage.listRows()).toHaveLength(2);
});

test("store-bloat: among 300 rows of 50 kB, an update writes one row and lists nothing", async () => {
  const { sessions, storage } = maintained();
  const skillsSnapshot = "s".repeat(50_000);
  const list = vi.spyOn(storage, "listRows");
  const listLogs = vi.spyOn(storage, "listLogs");
  for (let n = 0; n < 300; n++) await sessions.open(`c${n}`).update({ skillsSnapshot });
  const update = vi.spyOn(storage, "updateRow");
  await sessions.open("c7").update({ label: "x" });
  expect([list, listLogs, update].map(({ mock }) => mock.calls.length)).toEqual([0, 0, 1]);
});

test("a failing pass is logged, and the turn still succeeds", async () => {
  const warn = vi.fn();
  const { storage, send } = maintained({}, { logger: { warn } });
  vi.spyOn(storage, "findRows").mockRejectedValue(new Error("EIO"));
  expect((await send("chat")).kind).toBe("reply");
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("EIO"));
});

test("cleanup refuses a misspelt option, and an abort leaves no removed row unarchived", async () => {
  const { seed, sessions, storage, logs } = maintained();
  for (const key of ["hook:a", "hook:b"]) await seed(key, 40 * DAY);
  await expect(sessions.cleanup({ dryrun: true } as never)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  const controller = new AbortController();
  const { updateRow } = storage;
  vi.spyOn(storage, "updateRow").mockImplementationOnce((...args) =>
    updateRow(...args).finally(() => controller.abort("stop")),
  );
  await expect(sessions.cleanup({ signal: controller.signal })).rejects.toBe("stop");
  await sessions.close();
  expect(await logs()).toEqual(["a.jsonl.deleted", "b.jsonl"]);
});

test("a turn does not wait out a long pass, which spares its session, and close does", async () => {
  const { sessions, seed, keys, logs } = maintained({ mode: "enforce" });
  for (let at = 0; at < 600; at++) await seed(`agent:main:hook:old${at}`, 40 * DAY);
  await sessions.turn({ hook: "new" }, "Hello", () => {});
  expect((await keys()).length).toBeGreaterThan(1);
  await sessions.close();
  expect(await keys()).toEqual([expect.stringContaining("hook:new")]);
  expect((await logs()).filter((name) => name.endsWith(".deleted"))).toHaveLength(600);
});

test("a shared transcript goes with its last row, also when deletions run together", async () => {
  const { sessions, storage, seed, logs } = maintained();
  for (const id of ["a", "b", "c"]) await seed(`agent:main:chat:${id}`);
  for (const id of ["a", "b"])
    await storage.updateRow(`agent:main:chat:also-${id}`, () => ({ sessionId: id, updatedAt: Date.now() }));
  const list = vi.spyOn(storage, "listRows");
  await Promise.all(["a", "also-a", "b", "c"].map((id) => sessions.delete(id)));
  expect(list).not.toHaveBeenCalled();
  expect(await logs()).toEqual(["a.jsonl.deleted", "b.jsonl", "c.jsonl.deleted", ...Array(4).fill(ENDING_MARK)]);
});

test("a cron job with notices or settings does not age out, and is the last to go for the cap", async () => {
  const { seed, sessions, keys } = maintained({ maxEntries: 3 });
  await seed("cron:bare", 40 * DAY, 0, { modelOverride: "fallback", modelOverrideSource: "auto" });
  await seed("cron:noted", 40 * DAY, 0, { queuedNotices: [{ id: "n", text: "Skip Acme." }] });
  await seed("cron:tuned", 40 * DAY, 0, { thinkingLevel: "high" });
  await seed("cron:tuned:run:r", 40 * DAY, 0, { thinkingLevel: "high" });
  await seed("hook:labelled", 40 * DAY, 0, { label: "Hook" });
  await seed("hook:older", 2 * DAY);
  await seed("hook:newer", DAY);
  expect(await sessions.cleanup()).toMatchObject({ pruned: 3, capped: 1 });
  expect(await keys()).toEqual(["cron:noted", "cron:tuned", "hook:newer"]);
});
