import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { fileStorage } from "threadkeep";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { harness, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const KEY = "agent:main:chat:k";
const BUSY = { code: "SESSION_BUSY" };
const TEN_MINUTES = 600_000;

/** A worker thread in the middle of a turn. */
async function holder() {
  const dir = tempDir();
  const script = JSON.stringify(new URL("./thread-holder.ts", import.meta.url).href);
  // A worker does not inherit the loader of TypeScript.
  const worker = new Worker(`import("tsx/esm/api").then(({ register }) => (register(), import(${script})))`, {
    eval: true,
    workerData: { dir },
    resourceLimits: { maxOldGenerationSizeMb: 64 },
  });
  onTestFinished(async () => void (await worker.terminate()));
  await once(worker, "message");
  // The tests make it fail on purpose.
  worker.on("error", () => {});
  function editLock(change: (owner: { worker: object }) => object) {
    const path = join(dir, readdirSync(dir).find((name) => /\.[0-9a-f]{32}\.lock$/.test(name)) ?? "");
    const owner = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ ...owner, ...change(owner) }));
  }
  async function block() {
    worker.postMessage("block");
    await once(worker, "message");
  }
  return { dir, worker, editLock, block };
}

function tryLock(dir: string, ahead = 0) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ahead });
  return fileStorage({ dir })
    .lock(KEY, { acquireTimeoutMs: 0, staleMs: 1_800_000 })
    .then((lock) => lock.release().then(() => "taken"))
    .finally(() => vi.useRealTimers());
}

async function tryFromAnotherProcess(dir: string, { ahead = 0, wait = 0 }) {
  const script = fileURLToPath(new URL("./thread-waiter.ts", import.meta.url));
  const args = ["--import", "tsx", script, dir, KEY, String(ahead), String(wait)];
  return (await promisify(execFile)(process.execPath, args)).stdout;
}

describe.runIf(process.platform === "linux")("a worker thread's lock", () => {
  it.each(["throw", "exit", "fill its heap", "be terminated"])(
    "goes to a waiting turn when the thread is made to %s",
    async (order) => {
      const { dir, worker } = await holder();
      const { sessions, provider, sent } = harness({
        storage: fileStorage({ dir }),
        config: { session: { writeLock: { acquireTimeoutMs: 10_000 } } },
      });
      await expect(tryLock(dir)).rejects.toMatchObject(BUSY);
      const waiting = sessions.turn("k", "Again", (session) => session.step(provider));
      if (order === "be terminated") await worker.terminate();
      else worker.postMessage(order);
      expect(await waiting).toMatchObject({ kind: "reply" });
      expect(textIn(...sent)).toMatch(/Hello.*Again/s);
    },
  );

  it("is kept from every process while the thread is blocked, and goes to another once it has ended", async () => {
    const { dir, worker, block } = await holder();
    await block();
    await expect(tryLock(dir, TEN_MINUTES)).rejects.toMatchObject(BUSY);
    expect(await tryFromAnotherProcess(dir, { ahead: TEN_MINUTES })).toBe("SESSION_BUSY");
    await worker.terminate();
    expect(await tryFromAnotherProcess(dir, { wait: 2000 })).toBe("taken");
  });

  it("is taken at once if a later thread has the same id", async () => {
    const { dir, editLock, block } = await holder();
    await block();
    editLock(({ worker }) => ({ worker: { ...worker, starttime: 1 } }));
    expect(await tryLock(dir)).toBe("taken");
  });
});

it("where threads cannot be seen, missed heartbeats free a worker's lock but not a main thread's", async () => {
  const { dir, editLock, block } = await holder();
  await block();
  editLock(() => ({ worker: undefined }));
  await expect(tryLock(dir, TEN_MINUTES)).rejects.toMatchObject(BUSY);
  editLock(() => ({ worker: {} }));
  await expect(tryLock(dir, 10_000)).rejects.toMatchObject(BUSY);
  expect(await tryLock(dir, 21_000)).toBe("taken");
});
