import assert from "node:assert/strict";
import { type Checks, collect, LOG, ONCE, rowWith, textsOf } from "./check.js";

/** What a storage may offer to save round trips. One that does not offer it passes. */
export const shortcutChecks: Checks = {
  async "a row update goes by the current row, whatever was last seen"(one, other) {
    const count = (lastSeen: number): Promise<unknown> =>
      one.updateRow("k", (row) => row && { ...row, n: Number(row.n) + 1 }, { lastSeen: rowWith({ n: lastSeen }) });
    assert.equal(await count(1), undefined);
    await other.updateRow("k", () => rowWith({ n: 1 }));
    assert.deepEqual([await count(1), await count(1)], [rowWith({ n: 2 }), rowWith({ n: 3 })]);
    const kept = await one.updateRow("k", (row) => (row?.n === 3 ? row : assert.fail()), { lastSeen: rowWith() });
    assert.deepEqual([kept, await other.getRow("k")], [rowWith({ n: 3 }), rowWith({ n: 3 })]);
  },

  async "hasOnlyGrown tells an append from a replacement"(one, other) {
    if (!one.hasOnlyGrown) return;
    const known = await one.appendLog(LOG, ["1"]);
    assert.equal(one.hasOnlyGrown(known, await other.appendLog(LOG, ["2"])), true);
    assert.equal(one.hasOnlyGrown(known, await other.writeLog(LOG, ["x", "2", "3"])), false);
    await other.deleteLog(LOG);
    assert.equal(one.hasOnlyGrown(known, await other.appendLog(LOG, ["y", "2"])), false);
  },

  async "lockAndRead locks, and gives what reading would"(one, other) {
    if (!one.lockAndRead) return;
    const known = await other.appendLog(LOG, ["old"]);
    const grown = await other.appendLog(LOG, ["new", '"\0\ud800']);
    await other.updateRow("k", () => rowWith());
    const [lock, { row, log, tail = [] }] = await one.lockAndRead("k", known, ONCE);
    await assert.rejects(other.lock("k", ONCE), { code: "SESSION_BUSY" });
    const lines = await collect(other.readLogBackward(LOG));
    assert.deepEqual([row, log, tail], [rowWith(), grown, lines.slice(0, tail.length)]);
    await other.deleteLog(LOG);
    await lock.release();
    const [second, found] = await one.lockAndRead("missing", known, ONCE);
    assert.deepEqual([found.row, found.log, found.tail], [undefined, undefined, undefined]);
    await second.release();
  },

  async "swapRowAndAppend does both or neither"(one, other) {
    if (!one.swapRowAndAppend) return;
    const lock = await one.lock("k", ONCE);
    const swap = async (from: number, line: string): Promise<unknown> =>
      one.swapRowAndAppend?.({ key: "k", from: rowWith({ n: from }), to: rowWith({ n: from + 1 }) }, LOG, [line], {
        lock,
      });
    await other.updateRow("k", () => rowWith({ n: 1 }));
    assert.deepEqual(await swap(1, "first"), await other.statLog(LOG));
    assert.equal(await swap(1, "out of date"), undefined);
    await lock.release();
    await assert.rejects(swap(2, "late"), { code: "SESSION_LOST" });
    assert.deepEqual([await other.getRow("k"), await textsOf(other)], [rowWith({ n: 2 }), ["first"]]);
  },
};
