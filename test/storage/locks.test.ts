import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { intercept } from "./intercept.js";
import { inMemory, ONCE, row, SITES, WAIT } from "./support.js";

const BUSY = { code: "SESSION_BUSY" };

/** Leaves the lock of key `k` as another owner would have. Gives its path. */
async function leaveLock(site: ReturnType<typeof inMemory>, owner: object) {
  const lock = await site.open().lock("k", WAIT);
  const [name] = await site.names();
  const ours = JSON.parse(site.read(name));
  await lock.release();
  site.save(name, JSON.stringify({ ...ours, token: "theirs", ...owner }));
  return join(site.dir, name);
}

describe.each(SITES)("locks %s", (_, newSite) => {
  it("times out, aborts and hands over in order, leaving no file", async () => {
    const site = newSite();
    const [one, two] = [site.open(), site.open()];
    const held = await one.lock("k", WAIT);
    await (await two.lock("other", ONCE)).release();
    await expect(one.lock("k", ONCE)).rejects.toMatchObject(BUSY);
    await expect(two.lock("k", { ...WAIT, acquireTimeoutMs: 20 })).rejects.toMatchObject(BUSY);
    const abort = new AbortController();
    const aborted = two.lock("k", { ...WAIT, signal: abort.signal });
    const order: number[] = [];
    const waiters = [1, 2, 3].map(async (n) => {
      const lock = await two.lock("k", WAIT);
      order.push(n);
      await lock.release();
    });
    abort.abort("stop");
    await expect(aborted).rejects.toBe("stop");
    await held.release();
    await Promise.all(waiters);
    expect([order, await site.names()]).toEqual([[1, 2, 3], []]);
  });

  it("does not let a busy holder take the lock straight back", async () => {
    const site = newSite();
    const [one, two] = [site.open(), site.open()];
    const held = await one.lock("k", WAIT);
    const waiting = two.lock("k", WAIT);
    await held.release();
    await expect(one.lock("k", ONCE)).rejects.toMatchObject(BUSY);
    await (await waiting).release();
  });

  it("leaked-lock: a holder that lost its lock cannot write, nor free the new one", async () => {
    const site = newSite();
    const storage = site.open();
    const lock = await storage.lock("k", WAIT);
    await storage.appendLog("a.jsonl", ["kept"], { lock });
    await site.open().lock("k", { ...WAIT, staleMs: 5 });
    const writes = [
      storage.appendLog("a.jsonl", ["x"], { lock }),
      storage.writeLog("a.jsonl", ["x"], { lock }),
      storage.renameLog("a.jsonl", "b.jsonl", { lock }),
      storage.deleteLog("a.jsonl", { lock }),
      storage.updateRow("k", () => row("k"), { lock }),
    ];
    await Promise.all(writes.map((write) => expect(write).rejects.toMatchObject({ code: "SESSION_LOST" })));
    await lock.release();
    await expect(storage.lock("k", ONCE)).rejects.toMatchObject(BUSY);
    expect([site.read("a.jsonl"), await storage.listRows()]).toEqual(["kept\n", []]);
  });

  it.runIf(process.platform === "linux").each([{ starttime: 1 }, { boot: "earlier" }])(
    "pid-reuse: our own pid with %j is taken at once, by one contender",
    async (owner) => {
      const site = newSite();
      await leaveLock(site, owner);
      const results = await Promise.allSettled([1, 2, 3].map(() => site.open().lock("k", ONCE)));
      expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "rejected"]);
    },
  );

  it("pid-reuse: a holder on another host keeps the lock until its lease ends", async () => {
    const site = newSite();
    const path = await leaveLock(site, { host: "elsewhere", pid: 2 ** 30 });
    await expect(site.open().lock("k", ONCE)).rejects.toMatchObject(BUSY);
    site.fs.touch(path, Date.now() - WAIT.staleMs - 1000);
    await expect(site.open().lock("k", ONCE)).resolves.toBeDefined();
  });
});

function fakeClock() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
}

describe.each(SITES)("locks in heavy use %s", (_, newSite) => {
  async function busyStorage(site: ReturnType<typeof inMemory>, fs = site.fs) {
    const storage = site.open(fs);
    for (let n = 0; n < 40; n++) await (await storage.lock("k", ONCE)).release();
    return storage;
  }

  it("still exclude, also after a late second release, and leave no file", async () => {
    fakeClock();
    const site = newSite();
    const link = vi.fn(site.fs.link);
    const storage = await busyStorage(site, { ...site.fs, link });
    expect(link).toHaveBeenCalled();
    const earlier = await storage.lock("k", ONCE);
    await earlier.release();
    const lock = await storage.lock("k", ONCE);
    await earlier.release();
    await expect(storage.appendLog("a.jsonl", ["x"], { lock: earlier })).rejects.toMatchObject({
      code: "SESSION_LOST",
    });
    vi.advanceTimersByTime(1000);
    await expect(site.open().lock("k", ONCE)).rejects.toMatchObject(BUSY);
    await storage.appendLog("a.jsonl", ["x"], { lock });
    await lock.release();
    expect(await site.names()).toEqual(["a.jsonl"]);
  });

  it("start with a fresh lease, and can be lost", async () => {
    fakeClock();
    const site = newSite();
    const storage = await busyStorage(site);
    const brief = { ...ONCE, staleMs: 200 };
    vi.advanceTimersByTime(500);
    const lock = await storage.lock("k", ONCE);
    await expect(site.open().lock("k", brief)).rejects.toMatchObject(BUSY);
    vi.advanceTimersByTime(300);
    await site.open().lock("k", brief);
    await expect(storage.appendLog("a.jsonl", ["x"], { lock })).rejects.toMatchObject({ code: "SESSION_LOST" });
  });

  it("work on a disk with no hard links", async () => {
    const site = newSite();
    const link = () => {
      throw Object.assign(new Error("EPERM"), { code: "EPERM" });
    };
    const storage = await busyStorage(site, { ...site.fs, link });
    const lock = await storage.lock("k", ONCE);
    await expect(site.open().lock("k", ONCE)).rejects.toMatchObject(BUSY);
    await lock.release();
    await storage.close();
    expect(await site.names()).toEqual([]);
  });
});

it("keeps few files open for many locks, and none afterwards", async () => {
  const site = inMemory();
  let open = 0;
  const storage = site.open(
    intercept(site.fs, (name, args, run) => {
      const result = run(...args);
      open += Number(name === "open") - Number(name === "close");
      return result;
    }),
  );
  const locks = await Promise.all(Array.from({ length: 500 }, (_, n) => storage.lock(`k${n}`, ONCE)));
  expect(open).toBeLessThanOrEqual(64);
  for (const lock of locks) await storage.appendLog("a.jsonl", ["x"], { lock }).finally(lock.release);
  await storage.close();
  expect([open, await site.names()]).toEqual([0, ["a.jsonl"]]);
});

it("durable updates share flushes, and each waits for one that began after its write", async () => {
  const site = inMemory();
  let flushed = "";
  const sync = vi.fn(async () => {
    const seen = site.read("sessions.json.journal");
    await setImmediate();
    flushed = seen;
  });
  const storage = site.open({ ...site.fs, sync });
  const updates = Array.from({ length: 200 }, async (_, n) => {
    await storage.updateRow(`k${n}`, () => row("s"), { durable: true });
    expect(flushed).toContain(`"k${n}"`);
  });
  await Promise.all(updates);
  expect(sync.mock.calls.length).toBeLessThan(20);
});

it("lets the event loop run while it serves a long line", async () => {
  const storage = inMemory().open();
  let served = 0;
  const held = await storage.lock("k", WAIT);
  const waiters = Array.from({ length: 200 }, async () => {
    await (await storage.lock("k", WAIT)).release();
    served++;
  });
  await held.release();
  await setImmediate();
  expect(served).toBeLessThan(200);
  await Promise.all(waiters);
});

describe("as time passes", () => {
  it("a write renews the lease, and the heartbeat does not", async () => {
    fakeClock();
    const site = inMemory();
    const storage = site.open();
    const lock = await storage.lock("k", WAIT);
    vi.advanceTimersByTime(WAIT.staleMs - 1);
    await storage.appendLog("a.jsonl", ["x"], { lock });
    vi.advanceTimersByTime(WAIT.staleMs - 1);
    await expect(site.open().lock("k", ONCE)).rejects.toMatchObject(BUSY);
    vi.advanceTimersByTime(2);
    await expect(site.open().lock("k", ONCE)).resolves.toBeDefined();
  });

  it("a restarted container's lock is taken once its heartbeat has stopped", async () => {
    fakeClock();
    const site = inMemory();
    await leaveLock(site, { pidNamespace: "pid:[1]" });
    await expect(site.open().lock("k", ONCE)).rejects.toMatchObject(BUSY);
    vi.advanceTimersByTime(21_000);
    await expect(site.open().lock("k", ONCE)).resolves.toBeDefined();
  });
});

it("a slow contender does not remove the lock that a quick one took over", async () => {
  const site = inMemory();
  await leaveLock(site, { pid: 2 ** 30 });
  let quick: Promise<unknown> | undefined;
  const slow = site.open({
    ...site.fs,
    open(path, mode) {
      if (path.endsWith(".takeover")) quick ??= site.open().lock("k", ONCE);
      return site.fs.open(path, mode);
    },
  });
  await expect(slow.lock("k", ONCE)).rejects.toMatchObject(BUSY);
  await setImmediate();
  await expect(quick).resolves.toBeDefined();
});
