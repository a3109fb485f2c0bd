import { expect, test, vi } from "vitest";
import { HOUR } from "../support/lifecycle.js";
import { ENDING_MARK } from "../support/marks.js";
import { DAY, maintained } from "./support.js";

const checkpointIn = (sessionId: string) => ({
  compactionCheckpoints: [{ preCompaction: { sessionId }, postCompaction: { sessionId } }],
});

test("by default no text is deleted, however old", async () => {
  const { sessions, storage, send, clock, logs, header } = maintained();
  await send("chat");
  await sessions.reset("chat");
  await storage.writeLog("orphan.jsonl", [header("orphan")]);
  const before = await logs();
  clock.advance(900 * DAY);
  expect((await sessions.cleanup()).wouldMutate).toBe(false);
  expect(await logs()).toEqual(before);
});

test("resetArchiveRetention counts from the archiving, and applies after a write", async () => {
  const { sessions, send, clock, logs } = maintained({ resetArchiveRetention: "7d" });
  const archive = `${(await send("chat")).sessionId}.jsonl.reset`;
  clock.advance(20 * DAY);
  await sessions.reset("chat");
  clock.advance(6 * DAY);
  await send("chat");
  expect(await logs()).toContain(archive);
  clock.advance(2 * DAY);
  await send("chat");
  expect(await logs()).not.toContain(archive);
});

test("with a retention, cleanup deletes only the old session files that nothing refers to", async () => {
  const { seed, sessions, storage, clock, logs, header } = maintained({ resetArchiveRetention: "60d" });
  await seed("agent:main:chat:live", 0, 0, checkpointIn("earlier"));
  const kept = ["earlier.jsonl", "live.trajectory.jsonl", "live-topic-1.jsonl", "cron-1.runs.jsonl"];
  for (const name of [...kept, "lost.jsonl", "lost.trajectory.jsonl"]) await storage.writeLog(name, [header("x")]);
  await storage.writeLog("orders.jsonl", ['{"order":1}']);
  clock.advance(59 * DAY);
  expect((await sessions.cleanup()).deletedFiles).toEqual([]);
  clock.advance(2 * DAY);
  expect((await sessions.cleanup()).unreferencedArtifacts).toMatchObject({ scannedFiles: 8, removedFiles: 2 });
  expect(await logs()).toEqual([...kept, "live.jsonl", "orders.jsonl"].sort());
});

test.each([
  [undefined, ["new.jsonl", "old.jsonl"]],
  [35_000, ["hook.jsonl", "new.jsonl", "old.jsonl"]],
  [15_000, ["new.jsonl"]],
])(
  "maxDiskBytes takes archives, synthetic sessions, then chats, down to highWaterBytes %s",
  async (highWaterBytes, left) => {
    const { seed, sessions, storage, logs } = maintained({ maxDiskBytes: 36_000, highWaterBytes });
    await seed("agent:main:chat:new", HOUR, 10_000);
    await seed("agent:main:chat:old", DAY, 10_000);
    await seed("hook:hook", 0, 10_000);
    expect((await sessions.cleanup()).diskBudget).toMatchObject({ overBudget: false, freedBytes: 0 });
    await storage.writeLog("x.jsonl.reset.2026-01-01T00-00-00Z", ["x".repeat(10_000)]);
    const dry = await sessions.cleanup({ dryRun: true });
    const { diskBudget } = await sessions.cleanup();
    expect(await logs()).toEqual(left);
    expect(diskBudget).toEqual(dry.diskBudget);
    expect(diskBudget).toMatchObject({
      overBudget: true,
      removedEntries: 3 - left.length,
      removedFiles: 4 - left.length,
    });
  },
);

test("turns keep the store within its disk budget, and never lose their own session", async () => {
  const { send, storage, clock, contextOf } = maintained({ maxDiskBytes: "20kb" });
  for (let n = 0; n < 20; n++) {
    clock.advance(1);
    await send(`c${n}`, "word ".repeat(600));
    expect(await contextOf(`c${n}`)).toContain("word");
    expect((await storage.listLogs()).reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(20 * 1024);
  }
});

test("a transcript whose row is about to name it outlasts the disk budget", async () => {
  const { sessions, storage, lock, logs, header } = maintained({ maxDiskBytes: "1kb" });
  const held = await lock("agent:main:chat:a");
  await storage.writeLog("next.jsonl", [header("next", "agent:main:chat:a"), "x".repeat(5000)]);
  await sessions.cleanup();
  expect(await logs()).toEqual(["next.jsonl"]);
  await held.release();
  await sessions.cleanup();
  expect(await logs()).toEqual([]);
});

test("a file that cannot be renamed is reported, and the others are archived", async () => {
  const { seed, sessions, storage, logs } = maintained();
  for (const key of ["hook:a", "hook:b"]) await seed(key, 40 * DAY);
  vi.spyOn(storage, "renameLog").mockRejectedValueOnce(new Error("EPERM"));
  expect((await sessions.cleanup()).failed).toMatchObject([{ error: "EPERM" }]);
  expect(await logs()).toEqual(["a.jsonl", "b.jsonl.deleted"]);
});

test("delete archives a transcript, unless a checkpoint refers to it or the row's id is unsafe", async () => {
  const { seed, sessions, keys, logs } = maintained();
  await seed("agent:main:chat:a");
  await seed("agent:main:chat:b", 0, 0, checkpointIn("a"));
  await seed("agent:main:chat:c", 0, 0, { sessionId: "../c", sessionFile: "c.jsonl" });
  for (const chat of ["a", "b", "c"]) expect(await sessions.delete(chat)).toBe("done");
  expect(await keys()).toEqual([]);
  expect(await logs()).toEqual(["a.jsonl", "b.jsonl.deleted", "c.jsonl", ...Array(3).fill(ENDING_MARK)]);
});
