import assert from "node:assert/strict";
import type { SessionEntry } from "../../store/session-entry.js";
import { AWKWARD, type Checks, rowWith } from "./check.js";

export const rowChecks: Checks = {
  async "a row is created, changed and deleted, and others see each step"(one, other) {
    assert.equal(await other.getRow("k"), undefined);
    assert.deepEqual(await other.listRows(), []);
    for (const row of [rowWith({ label: "x", nested: { list: [1, null, 0.1] } }), rowWith({ nested: {} }), undefined]) {
      assert.deepEqual(await one.updateRow("k", () => row, { durable: true }), row);
      assert.deepEqual(await other.getRow("k"), row);
      assert.deepEqual(await other.listRows(), row ? [["k", row]] : []);
    }
  },

  async "any text round-trips as a key, a field's name and a value"(one, other) {
    const keys = [...AWKWARD, Array.from({ length: 300 }, (_, index) => index).join("")];
    const rows = new Map(keys.map((key) => [key, rowWith({ label: key, nested: { [key]: key } })]));
    for (const [key, row] of rows) await one.updateRow(key, () => row);
    for (const [key, row] of rows) assert.deepEqual(await other.getRow(key), row);
    assert.deepEqual(new Map(await other.listRows()), rows);
  },

  async "concurrent updates are all kept, and each runs once"(one, other) {
    let calls = 0;
    const add = (row: SessionEntry | undefined): SessionEntry => {
      calls += 1;
      return rowWith({ count: Number(row?.count ?? 0) + 1 });
    };
    await Promise.all(Array.from({ length: 40 }, (_, index) => (index % 2 ? one : other).updateRow("k", add)));
    assert.deepEqual([(await one.getRow("k"))?.count, calls], [40, 40]);
  },

  async "an update that throws, is aborted or gives no valid row writes nothing"(one, other) {
    await one.updateRow("k", () => rowWith());
    const reason = new Error("from the caller");
    const isReason = (error: unknown): boolean => error === reason;
    await assert.rejects(
      one.updateRow("k", () => assert.fail(reason)),
      isReason,
    );
    await assert.rejects(
      one.updateRow("k", () => undefined, { signal: AbortSignal.abort(reason) }),
      isReason,
    );
    for (const bad of [rowWith({ big: 1n }), {} as SessionEntry]) {
      await assert.rejects(
        one.updateRow("k", () => bad),
        { code: "INVALID_ARGUMENT" },
      );
    }
    assert.deepEqual(await other.updateRow("k", (row) => row), rowWith());
  },

  async "a storage reopens after close"(one, other) {
    await one.updateRow("k", () => rowWith());
    await one.close();
    await other.updateRow("k", (row) => row && { ...row, label: "later" });
    assert.deepEqual(await one.getRow("k"), rowWith({ label: "later" }));
  },
};
