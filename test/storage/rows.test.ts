import fc from "fast-check";
import { memoryStorage } from "threadkeep";
import { describe, expect, it, vi } from "vitest";
import { inMemory, row, SITES, set } from "./support.js";

const STORE = "sessions.json";
const JOURNAL = "sessions.json.journal";

describe.each(SITES)("rows %s", (_, newSite) => {
  it("creates nothing by reading", async () => {
    const site = newSite();
    const storage = site.open();
    expect([await storage.getRow("a"), await storage.listRows(), await storage.listLogs()]).toEqual([
      undefined,
      [],
      [],
    ]);
    await storage.close();
    expect(site.fs.stat(site.dir)).toBeUndefined();
  });

  it("leaves only OpenClaw's format at rest, with unknown fields and invalid rows", async () => {
    const site = newSite();
    const before = { a: row("a", { acp: { list: [1, {}], text: "x\ny" } }), odd: 7, none: null, bare: {} };
    site.save(STORE, JSON.stringify(before));
    const storage = site.open();
    await set(storage, "a", { label: "é" });
    await expect(storage.getRow("odd")).rejects.toMatchObject({ code: "STORE_CORRUPT" });
    await expect(set(storage, "bare", {})).rejects.toMatchObject({ code: "STORE_CORRUPT" });
    expect((await storage.listRows()).map(([key]) => key)).toEqual(["a"]);
    await storage.close();
    expect(await site.names()).toEqual([STORE]);
    expect(site.read(STORE)).toBe(JSON.stringify({ ...before, a: { ...before.a, label: "é" } }, null, 2));
  });

  it("folds by itself, and again after a failure", async () => {
    const site = newSite();
    const rename = vi.fn(site.fs.rename).mockImplementationOnce(() => {
      throw new Error("EIO");
    });
    await set(site.open({ ...site.fs, rename }), "a", {});
    await vi.waitFor(async () => expect(await site.names()).toEqual([STORE]), 30_000);
    expect(rename).toHaveBeenCalledTimes(2);
    expect(JSON.parse(site.read(STORE))).toEqual({ a: row("a") });
  });

  it("reads a store with a BOM, CRLF, comments and a trailing comma", async () => {
    const site = newSite();
    site.save(STORE, '\uFEFF{\r\n// mine\r\n"a": {"sessionId": "a", "updatedAt": 1,},\r\n}\r\n');
    expect(await site.open().getRow("a")).toEqual(row("a"));
  });

  it.each([
    ["", "line 1, column 1"],
    ["\0\0\0", "line 1, column 1"],
    ['{\n  "a": {"sessionId', "line 2, column 19"],
    ["[]", "line 1, column 1"],
  ])("store-corruption: %j is never overwritten, and the journal outlasts it", async (text, place) => {
    const site = newSite();
    const storage = site.open();
    await set(storage, "new", {});
    site.save(STORE, text);
    const error = { code: "STORE_CORRUPT", message: expect.stringContaining(`${STORE} cannot be read at ${place}`) };
    await expect(set(storage, "b", {})).rejects.toMatchObject(error);
    await expect(storage.close()).rejects.toMatchObject(error);
    expect(site.read(STORE)).toBe(text);
    site.save(STORE, "{}");
    expect(await storage.listRows()).toEqual([["new", row("new")]]);
  });

  it("lets hand edits win over journalled changes", async () => {
    const site = newSite();
    site.save(STORE, JSON.stringify({ gone: row("gone"), other: row("other"), kept: row("kept", { n: 1 }) }));
    const storage = site.open();
    for (const key of ["gone", "other", "kept"]) await set(storage, key, { n: 2, label: "ours" });
    await set(storage, "kept", { n: 3 });
    site.save(STORE, JSON.stringify({ other: row("another"), kept: row("kept", { n: 2 }) }));
    const merged = { other: row("another"), kept: row("kept", { n: 2, label: "ours" }) };
    expect(Object.fromEntries(await site.open().listRows())).toEqual(merged);
    await set(storage, "kept", { n: 9 });
    await storage.close();
    expect(JSON.parse(site.read(STORE))).toEqual({ ...merged, kept: { ...merged.kept, n: 9 } });
  });

  it("keeps an edit that is saved in the middle of a fold", async () => {
    const site = newSite();
    const sync = vi
      .fn(site.fs.sync)
      .mockImplementationOnce(async () => site.save(STORE, JSON.stringify({ b: row("b") })));
    const storage = site.open({ ...site.fs, sync });
    await set(storage, "a", {});
    await storage.close();
    expect(JSON.parse(site.read(STORE))).toEqual({ a: row("a"), b: row("b") });
  });

  it("does not revive a row deleted after a fold was cut short", async () => {
    const site = newSite();
    const storage = site.open({ ...site.fs, syncDir: () => Promise.reject(new Error("EIO")) });
    await set(storage, "a", {});
    await expect(storage.close()).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    site.save(STORE, "{}");
    expect(await site.open().listRows()).toEqual([]);
  });

  it("loses only the damaged and torn lines of the journal", async () => {
    const site = newSite();
    const storage = site.open();
    for (const n of [1, 2, 3]) await set(storage, "a", { n });
    site.save(JOURNAL, `${site.read(JOURNAL).replace('"n":2}}', "\0")}{"key":"a","was`);
    await set(site.open(), "b", {});
    expect(Object.fromEntries(await storage.listRows())).toEqual({ a: row("a", { n: 3 }), b: row("b") });
  });

  it("store-bloat: an update writes only its change, and others do not reread the store", async () => {
    const site = newSite();
    site.save(STORE, JSON.stringify({ a: row("a", { blob: "x".repeat(50_000) }) }));
    const open = vi.fn(site.fs.open);
    const reader = site.open({ ...site.fs, open });
    await reader.getRow("a");
    open.mockClear();
    await set(site.open(), "a", { n: 1 });
    expect(await reader.getRow("a")).toMatchObject({ n: 1 });
    expect(open.mock.calls.filter(([path]) => path.endsWith(STORE))).toEqual([]);
    expect(site.read(JOURNAL).length).toBeLessThan(200);
  });
});

it("refuses a row that cannot be stored, and passes on what the change throws", async () => {
  const storage = memoryStorage();
  const mine = Object.assign(new Error("mine"), { code: "ENOENT" });
  await expect(set(storage, "a", { n: 1n })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(set(storage, "a", { sessionId: 5 })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(
    storage.updateRow("a", () => {
      throw mine;
    }),
  ).rejects.toBe(mine);
  expect(await storage.listRows()).toEqual([]);
});

it("agrees with a map through updates, folds and saves that change nothing", async () => {
  const name = fc.constantFrom("a", "__proto__", "constructor");
  const fields = fc.array(fc.tuple(name, fc.constantFrom<unknown>(1, 2, null, { deep: [1] })), { maxLength: 3 });
  const value = fc.tuple(fc.constantFrom("s", "t"), fields).map(([id, more]) => row(id, Object.fromEntries(more)));
  const step = fc.tuple(fc.nat(1), name, fc.option(value, { nil: undefined }), fc.nat(7));
  const flat = (rows: Iterable<[string, object]>) =>
    new Map([...rows].map(([key, value]) => [key, new Map(Object.entries(value))]));
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30, size: "max" }), async (steps) => {
    const site = inMemory();
    site.save(STORE, "{}");
    const storages = [site.open(), site.open()];
    const model = new Map();
    for (const [who, key, next, event] of steps) {
      await storages[who].updateRow(key, () => next);
      if (next) model.set(key, next);
      else model.delete(key);
      if (event === 0) await storages[who].close();
      if (event === 1) site.save(STORE, site.read(STORE));
      for (const storage of storages) expect(flat(await storage.listRows())).toEqual(flat(model));
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});
