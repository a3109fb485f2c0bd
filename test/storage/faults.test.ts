import { fileStorage, type Storage } from "threadkeep";
import { expect, it } from "vitest";
import { intercept } from "./intercept.js";
import { trackFlushes } from "./power-cut.js";
import { inMemory, ONCE, row, textsOf } from "./support.js";

interface Progress {
  count: number;
  lines: string[];
}

/** Turns and folds. `progress` gets what has been acknowledged as durable. */
async function work(storage: Storage, progress: Progress) {
  for (const count of [1, 2, 3]) {
    const lock = await storage.lock("k", ONCE);
    try {
      await storage.updateRow("k", () => row("s", { count }), { lock, durable: true });
      progress.count = count;
      if (count === 3) await storage.writeLog("a.jsonl", progress.lines, { lock });
      await storage.appendLog("a.jsonl", [`line ${count}`], { lock });
      await storage.syncLog("a.jsonl");
      progress.lines.push(`line ${count}`);
    } finally {
      await lock.release();
    }
    if (count > 1) await storage.close();
  }
}

async function expectKept(storage: Storage, { count, lines }: Progress) {
  expect((await storage.getRow("k"))?.count ?? 0).toBeGreaterThanOrEqual(count);
  await (await storage.lock("k", ONCE)).release();
  await storage.updateRow("after", () => row("after"));
  await storage.appendLog("a.jsonl", ["after"]);
  await storage.close();
  expect((await storage.getRow("k"))?.count ?? 0).toBeGreaterThanOrEqual(count);
  expect(await storage.getRow("after")).toEqual(row("after"));
  expect(await textsOf(storage.readLog("a.jsonl"))).toEqual(expect.arrayContaining([...lines, "after"]));
}

it.each(["ENOSPC", "EIO"])("%s at each operation in turn, after half a write, loses nothing", async (code) => {
  for (let at = 1, reached = true; reached; at++) {
    const site = inMemory();
    const cause = Object.assign(new Error(code), { code });
    let operations = 0;
    const storage = site.open(
      intercept(site.fs, (name, args, run) => {
        if (++operations !== at) return run(...args);
        if (name === "write") run(args[0], (args[1] as Uint8Array).subarray(0, 5));
        throw cause;
      }),
    );
    const progress = { count: 0, lines: [] };
    await work(storage, progress).catch((error) => expect(error).toMatchObject({ code: "STORAGE_FAILED", cause }));
    reached = operations >= at;
    operations = Infinity;
    await expectKept(storage, progress);
  }
});

it("finishes short reads and writes, and leaves no file open", async () => {
  const site = inMemory();
  let open = 0;
  const short = intercept(site.fs, (name, args, run) => {
    if (name === "read" || name === "write") args[1] = (args[1] as Uint8Array).subarray(0, 3);
    const result = run(...args);
    open += Number(name === "open") - Number(name === "close");
    return result;
  });
  const progress = { count: 0, lines: [] };
  await work(site.open(short), progress);
  await expectKept(site.open(short), progress);
  expect([progress.count, open]).toEqual([3, 0]);
});

it("a power cut at each operation in turn loses nothing durable", async () => {
  const site = inMemory();
  const disk = trackFlushes(site);
  const progress: Progress = { count: 0, lines: [] };
  const cuts: Array<[string[][], Progress]> = [];
  const fs = intercept(site.fs, (name, args, run) => {
    for (const files of disk.survivors()) cuts.push([files, structuredClone(progress)]);
    disk.note(name, args);
    return run(...args);
  });
  await work(fileStorage({ dir: site.dir, fs }), progress);
  expect(cuts.length).toBeGreaterThan(200);
  for (const [files, acknowledged] of cuts) {
    const rebooted = inMemory();
    for (const [name, text] of files) rebooted.save(name, text);
    await expectKept(rebooted.open(), acknowledged);
  }
});
