import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { memoryStorage, sessionKeyFor } from "threadkeep";
import { importPi } from "threadkeep/import";
import { expect, it } from "vitest";
import { cli, snapshot } from "../cli/support.js";
import { tempDir } from "../support/temp-dir.js";
import { manager } from "../turns/support.js";
import { contentsOf, contextsOf, copyOf, failingAt, gist, sentBefore } from "./support.js";

const [app = ""] = Object.keys(contextsOf("pi"));

it("sends the model what pi would, for each owner apart", async () => {
  const [dir, storage] = [copyOf("pi"), memoryStorage()];
  const before = snapshot(dir);
  for (const owner of ["Ana", "Bo"]) {
    expect(await importPi(dir, storage, { owner })).toEqual({ imported: 2, unchanged: 0, skipped: [] });
    expect(await storage.getRow(sessionKeyFor({ owner, chat: app }))).toMatchObject({ owner, label: "Files" });
    for (const [chat, context] of Object.entries(contextsOf("pi")))
      expect(gist(await sentBefore(storage, { owner, chat }))).toEqual(gist(context));
    expect(await importPi(dir, storage, { owner })).toEqual({ imported: 0, unchanged: 2, skipped: [] });
  }
  expect(snapshot(dir)).toEqual(before);
  await expect(importPi(dir, storage, { owner: undefined })).rejects.toMatchObject({ code: "INVALID_TARGET" });
});

it("does not bring back a chat that was erased, even after a reset", async () => {
  const [dir, storage] = [copyOf("pi"), memoryStorage()];
  await importPi(dir, storage);
  const sessions = manager({ storage });
  await sessions.reset(app);
  await sessions.erase(app);
  expect(await importPi(dir, storage)).toMatchObject({ imported: 0, unchanged: 1, skipped: [{ reason: "left-out" }] });
  expect(await storage.getRow(sessionKeyFor(app))).toBeUndefined();
  for (const { name } of await storage.findLogs({ prefix: "erased-" })) await storage.deleteLog(name);
  expect(await importPi(dir, storage)).toEqual({ imported: 1, unchanged: 1, skipped: [] });
});

it("finishes after an end at any write", async () => {
  const [dir, whole] = [copyOf("pi"), memoryStorage()];
  await importPi(dir, whole);
  for (let nth = 1; nth <= 4; nth++) {
    const storage = memoryStorage();
    await expect(importPi(dir, failingAt(storage, nth))).rejects.toThrow("Killed.");
    await importPi(dir, storage);
    expect(await contentsOf(storage)).toEqual(await contentsOf(whole));
  }
});

it("skips a key that is in a turn, and stops when it is told to", async () => {
  const [dir, storage] = [copyOf("pi"), memoryStorage()];
  const lock = await storage.lock(sessionKeyFor(app), { acquireTimeoutMs: 0, staleMs: 60_000 });
  expect(await importPi(dir, storage, { acquireTimeoutMs: 0 })).toMatchObject({
    imported: 1,
    skipped: [{ reason: "busy" }],
  });
  await lock.release();
  await expect(importPi(dir, storage, { signal: AbortSignal.abort(new Error("Stop.")) })).rejects.toThrow("Stop.");
});

it("names each file and line that it passes over", async () => {
  const dir = copyOf("pi");
  appendFileSync(join(dir, "--app--", readdirSync(join(dir, "--app--"))[0] ?? ""), '{"type":"mess');
  writeFileSync(join(dir, "other.jsonl"), '{"role":"user"}\n');
  writeFileSync(join(dir, "later.jsonl"), '{"type":"session","version":9,"id":"x"}\n');
  writeFileSync(join(dir, "notes.txt"), "");
  const run = await cli(["import", dir, tempDir()]);
  expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining("imported 2 conversations") });
  for (const words of [
    "damaged: 7.",
    "other.jsonl: It is not a pi session",
    "later.jsonl: Its version is 9",
    "notes.txt",
  ])
    expect(run.stderr).toContain(words);
});

it("points to copy for a store, and refuses a destination in the source", async () => {
  const [dir, to] = [copyOf("pi"), tempDir()];
  await cli(["import", dir, to]);
  expect(await cli(["import", to, tempDir()])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("threadkeep copy"),
  });
  expect((await cli(["import", dir, join(dir, "new/store")])).stderr).toContain("inside the source");
});
