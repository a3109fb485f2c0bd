import { readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { fileStorage, memoryFileSystem } from "threadkeep";
import { describe, expect, it } from "vitest";
import { inMemory, linesOf, ONCE, onDisk, SITES, set, textsOf, WAIT } from "./support.js";

const LOG = "a.jsonl";

describe.each(SITES)("logs %s", (_, newSite) => {
  it("reads a BOM, CRLF, blank lines and no final newline like a clean file", async () => {
    const site = newSite();
    site.save(LOG, "\uFEFFone\r\n\r\n  \ntwo\nthree");
    expect(await textsOf(site.open().readLog(LOG))).toEqual(["one", "two", "three"]);
    expect(await textsOf(site.open().readLogBackward(LOG))).toEqual(["three", "two", "one"]);
  });

  it("torn-tail: an append after a cut at any byte starts a new line", async () => {
    const site = newSite();
    const storage = site.open();
    const whole = Buffer.from('first\n{"é":1}\n');
    for (let cut = 6; cut <= whole.length; cut++) {
      site.save(LOG, whole.subarray(0, cut));
      expect(await storage.appendLog(LOG, ["next"])).toEqual(await storage.statLog(LOG));
      const texts = await textsOf(storage.readLog(LOG));
      expect([texts[0], texts.at(-1)]).toEqual(["first", "next"]);
    }
  });

  it("replaces a log whole or not at all", async () => {
    const site = newSite();
    const storage = site.open();
    const old = await storage.writeLog(LOG, ["old"]);
    await expect(storage.writeLog(LOG, ["x".repeat(1e6), "a\nb"])).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    expect([await site.names(), site.read(LOG)]).toEqual([[LOG], "old\n"]);
    const replaced = await storage.writeLog(LOG, ["new"]);
    expect(replaced).toEqual(await storage.statLog(LOG));
    expect(replaced.version).not.toBe(old.version);
  });

  it("renames without replacing, deletes, and lists only logs", async () => {
    const site = newSite();
    const storage = site.open();
    const kept = ["a.jsonl.reset.2026-06-27T18-21-23.456Z", "b.trajectory-path.json", "b.trajectory.jsonl"];
    for (const name of [LOG, "c.jsonl", kept[1], kept[2], "b.jsonl.lock", "notes.txt"]) site.save(name, "x");
    await set(storage, "k", {});
    await storage.lock("k", WAIT);
    await expect(storage.renameLog(LOG, "c.jsonl")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    for (let twice = 0; twice < 2; twice++) {
      await storage.renameLog(LOG, kept[0]);
      await storage.deleteLog("c.jsonl");
    }
    expect((await storage.listLogs()).map(({ name }) => name).sort()).toEqual(kept);
  });

  it.each(["", "..", "../a.jsonl", "a\\b.jsonl", "a\0", "Sessions.JSON", "sessions.json.journal", "a.jsonl.lock"])(
    "refuses the name %j",
    async (name) => {
      const storage = newSite().open();
      const calls = [storage.appendLog(name, ["x"]), storage.deleteLog(name), storage.renameLog(LOG, name)];
      const all = [...calls, storage.writeLog(name, []), linesOf(storage.readLog(name))];
      await Promise.all(all.map((call) => expect(call).rejects.toMatchObject({ code: "UNSAFE_ID" })));
    },
  );

  it("waits for a live OpenClaw's lock, and ignores a dead one's", async () => {
    const site = newSite();
    const storage = site.open();
    site.save(`${LOG}.lock`, JSON.stringify({ pid: process.pid }));
    const lock = await storage.lock("k", ONCE);
    await expect(storage.appendLog(LOG, ["no"], { lock })).rejects.toMatchObject({ code: "SESSION_BUSY" });
    const waiting = storage.appendLog(LOG, ["yes"]);
    expect(await storage.statLog(LOG)).toBeUndefined();
    site.save(`${LOG}.lock`, JSON.stringify({ pid: 2 ** 30 }));
    await waiting;
    expect(site.read(LOG)).toBe("yes\n");
  });
});

it("gives the same lines and positions in both directions, wherever the chunks end", async () => {
  const size = fc.constantFrom(0, 1, 32_767, 32_768, 65_535, 200_000);
  const line = fc.tuple(size, fc.constantFrom("", "x")).map(([count, odd]) => odd + "é".repeat(count));
  const property = fc.asyncProperty(fc.array(line, { maxLength: 8 }), async (written) => {
    const storage = inMemory().open();
    await storage.appendLog(LOG, written);
    const lines = await linesOf(storage.readLog(LOG));
    expect(lines.map(({ text }) => text)).toEqual(written.filter(Boolean));
    expect(await linesOf(storage.readLogBackward(LOG))).toEqual(lines.toReversed());
    expect(await linesOf(storage.readLogBackward(LOG, lines.at(-1)?.position))).toEqual(lines.toReversed().slice(1));
  });
  await fc.assert(property, { seed: 2, numRuns: 60 });
});

it("refuses to write a line over 64 MB, and reads one as a stub", async () => {
  const site = onDisk();
  const storage = site.open();
  const huge = "1".repeat(64 * 1024 * 1024 + 1);
  await expect(storage.appendLog(LOG, [huge])).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  site.save(LOG, `a\n${huge}\nb`);
  const texts = ["a", `<a line of ${huge.length} bytes, too long to read>`, "b"];
  expect(await textsOf(storage.readLog(LOG))).toEqual(texts);
  expect(await textsOf(storage.readLogBackward(LOG))).toEqual(texts.toReversed());
});

it("keeps its files private, and does not write through a symbolic link", async () => {
  const site = onDisk();
  const storage = site.open();
  await storage.appendLog(LOG, ["x"]);
  await set(storage, "k", {});
  await storage.close();
  const modes = [site.dir, storage.locate(), storage.locate(LOG)].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
  const outside = join(site.dir, "..", "outside");
  writeFileSync(outside, "mine");
  symlinkSync(outside, storage.locate("link.jsonl"));
  await expect(storage.appendLog("link.jsonl", ["x"])).rejects.toMatchObject({ code: "UNSAFE_ID" });
  await storage.writeLog("link.jsonl", ["x"]);
  expect(readFileSync(outside, "utf8")).toBe("mine");
});

it("torn-tail: half a line that another program writes just after ours does not swallow the next", async () => {
  const fs = memoryFileSystem();
  const { write } = fs;
  let intrusion = "half";
  fs.write = (file, bytes) => {
    const written = write.call(fs, file, bytes);
    write.call(fs, file, Buffer.from(intrusion));
    intrusion = "";
    return written;
  };
  const storage = fileStorage({ dir: "/store", fs });
  await storage.appendLog(LOG, ["first"]);
  await storage.appendLog(LOG, ["next"]);
  expect(await textsOf(storage.readLog(LOG))).toEqual(["first", "half", "next"]);
});
