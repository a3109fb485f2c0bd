import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lock, Storage } from "../../storage/storage.js";
import { AWKWARD, type Checks, LOG, ONCE, PATIENT, rowWith, textsOf } from "./check.js";

const BUSY = { code: "SESSION_BUSY" };
const LOST = { code: "SESSION_LOST" };

async function assertFenced(storage: Storage, lock: Lock): Promise<void> {
  await storage.writeLog(LOG, ["kept"]);
  await assert.rejects(storage.appendLog(LOG, ["late"], { lock }), LOST);
  await assert.rejects(storage.writeLog(LOG, ["late"], { lock }), LOST);
  await assert.rejects(storage.renameLog(LOG, "b.jsonl", { lock }), LOST);
  await assert.rejects(storage.deleteLog(LOG, { lock }), LOST);
  await assert.rejects(
    storage.updateRow("k", () => rowWith(), { lock }),
    LOST,
  );
  assert.deepEqual([await textsOf(storage), await storage.listRows()], [["kept"], []]);
}

export const lockChecks: Checks = {
  async "a lock keeps everyone out of its key, and only of that key"(one, other) {
    const locks = await Promise.all(AWKWARD.map((key) => one.lock(key, ONCE)));
    await assert.rejects(one.lock("a", ONCE), BUSY);
    await assert.rejects(other.lock("a", { ...ONCE, acquireTimeoutMs: 30 }), BUSY);
    await Promise.all(locks.map((lock) => lock.release()));
    await (await other.lock("a", ONCE)).release();
  },

  async "waiters get the lock one at a time"(one, other) {
    let inside = 0;
    const visit = async (storage: Storage): Promise<number> => {
      const lock = await storage.lock("k", PATIENT);
      const together = ++inside;
      await sleep(2);
      inside -= 1;
      await lock.release();
      return together;
    };
    assert.deepEqual(await Promise.all([one, other, one, other, one, other].map(visit)), [1, 1, 1, 1, 1, 1]);
  },

  async "an aborted wait rejects with the signal's reason and takes nothing"(one, other) {
    const lock = await one.lock("k", ONCE);
    const signal = AbortSignal.timeout(20);
    const aborted = assert.rejects(other.lock("k", { ...PATIENT, signal }), (error) => error === signal.reason);
    await Promise.all([aborted, sleep(30)]);
    await lock.release();
    await (await one.lock("k", PATIENT)).release();
  },

  async "a released lock cannot write, and releasing it again frees nothing"(one, other) {
    const lock = await one.lock("k", ONCE);
    await lock.release();
    await assertFenced(one, lock);
    const next = await other.lock("k", ONCE);
    await lock.release();
    await assert.rejects(one.lock("k", ONCE), BUSY);
    await next.release();
  },

  async "a stale lock is taken over, and its holder can neither write nor free it"(one, other) {
    const lock = await one.lock("k", { ...ONCE, staleMs: 50 });
    const next = await other.lock("k", { ...PATIENT, staleMs: 50 });
    await assertFenced(one, lock);
    await lock.release();
    await other.appendLog(LOG, ["new holder"], { lock: next });
    await next.release();
  },

  async "a write renews its lock"(one, other) {
    const limits = { ...ONCE, staleMs: 1000 };
    const lock = await one.lock("k", limits);
    await sleep(limits.staleMs + 50);
    await one.appendLog(LOG, ["still here"], { lock });
    await assert.rejects(other.lock("k", limits), BUSY);
    await lock.release();
  },

  async "a lock that is lost while a log is being written stops that write"(one) {
    const lock = await one.lock("k", ONCE);
    async function* lines(): AsyncGenerator<string> {
      yield "first";
      await lock.release();
    }
    await assert.rejects(one.writeLog(LOG, lines(), { lock }), LOST);
    assert.equal(await one.statLog(LOG), undefined);
  },
};
