import assert from "node:assert/strict";
import { AWKWARD, type Checks, collect, LOG, textsOf } from "./check.js";

/** Three megabytes, with one line far longer than the rest. */
const longLog = (): string[] =>
  Array.from({ length: 2000 }, (_, index) => `${index} ${"é".repeat(index === 700 ? 500_000 : 500)}`);

export const logChecks: Checks = {
  async "a missing log is empty, and nothing but a write creates it"(one) {
    assert.deepEqual(await textsOf(one), []);
    assert.deepEqual(await collect(one.readLogBackward(LOG)), []);
    await one.syncLog(LOG);
    await one.renameLog(LOG, "b.jsonl");
    await one.deleteLog(LOG);
    assert.equal(await one.statLog(LOG), undefined);
    assert.deepEqual(await one.listLogs(), []);
  },

  async "appended lines come back unchanged and in order, without the blank ones"(one, other) {
    const lines = [...AWKWARD.map((text) => JSON.stringify(text)), "raw \0 NUL", " padded ", '{"torn', "back\\slash"];
    await one.appendLog(LOG, lines.slice(0, 3));
    await other.appendLog(LOG, ["", ...lines.slice(3), "  "]);
    await other.syncLog(LOG);
    assert.deepEqual(await textsOf(one), lines);
  },

  async "a line with a line break is refused, with the rest of its write"(one) {
    await one.appendLog(LOG, ["kept"]);
    await assert.rejects(one.appendLog(LOG, ["a", "b\nc"]), { code: "INVALID_ARGUMENT" });
    await assert.rejects(one.writeLog(LOG, ["a", "b\nc"]), { code: "INVALID_ARGUMENT" });
    assert.deepEqual(await textsOf(one), ["kept"]);
  },

  async "a log's info matches its last write, and its version differs after every change"(one, other) {
    const writes = [
      () => one.appendLog(LOG, ["a"]),
      () => one.appendLog(LOG, ["b"]),
      () => one.writeLog(LOG, ["c", "d"]),
    ];
    const versions = new Set<string>();
    for (const write of writes) {
      const info = await write();
      assert.deepEqual(await other.statLog(LOG), info);
      assert.deepEqual(await other.listLogs(), [info]);
      assert.ok(info.name === LOG && info.bytes > 0, "The info gives the log's name and size.");
      assert.ok(Math.abs(info.modifiedAt - Date.now()) < 3_600_000, "modifiedAt is in epoch milliseconds.");
      versions.add(info.version);
    }
    assert.equal(versions.size, writes.length);
  },

  async "a long log reads both ways in batches, from positions that stay put"(one, other) {
    const lines = longLog();
    await one.writeLog(LOG, lines);
    const forward = await collect(other.readLog(LOG));
    assert.deepEqual(
      forward.map(({ text }) => text),
      lines,
    );
    assert.ok(
      forward.every(({ position }, at) => position > (forward[at - 1]?.position ?? -Infinity)),
      "Positions grow.",
    );
    assert.deepEqual((await collect(other.readLogBackward(LOG))).reverse(), forward);
    await one.appendLog(LOG, ["later"]);
    for (const at of [0, 1, 701, 1999]) {
      const before = await collect(other.readLogBackward(LOG, forward[at]?.position));
      assert.deepEqual(before.reverse(), forward.slice(0, at));
    }
    for (const batches of [other.readLog(LOG), other.readLogBackward(LOG)]) {
      for await (const batch of batches) {
        assert.ok(batch.length > 0 && batch.length < lines.length / 2, "The first batch is a small part of the log.");
        break;
      }
    }
  },

  async "concurrent appends are each whole and there once"(one, other) {
    const ids = Array.from({ length: 30 }, (_, index) => index);
    await Promise.all(ids.map((id) => (id % 2 ? one : other).appendLog(LOG, [`${id}`, `${id} again`])));
    const texts = await textsOf(one);
    const order = texts.filter((_, at) => at % 2 === 0).map(Number);
    assert.deepEqual(
      texts,
      order.flatMap((id) => [`${id}`, `${id} again`]),
    );
    assert.deepEqual(
      order.sort((a, b) => a - b),
      ids,
    );
  },

  async "a log is replaced all at once or not at all"(one, other) {
    await one.writeLog(LOG, ["old"]);
    async function* failing(): AsyncGenerator<string> {
      yield* longLog();
      assert.deepEqual(await textsOf(other), ["old"]);
      assert.equal((await other.listLogs()).length, 1);
      throw new Error("the source broke");
    }
    await assert.rejects(one.writeLog(LOG, failing()), { message: "the source broke" });
    assert.deepEqual(await textsOf(other), ["old"]);
    assert.equal((await one.writeLog(LOG, [])).bytes, 0);
    assert.deepEqual(await textsOf(other), []);
  },

  async "a log can be written from another as that is read"(one) {
    await one.writeLog(LOG, longLog());
    async function* source(): AsyncGenerator<string> {
      for await (const batch of one.readLog(LOG)) yield* batch.map(({ text }) => text);
    }
    await one.writeLog("b.jsonl", source());
    assert.deepEqual(await textsOf(one, "b.jsonl"), longLog());
  },

  async "a rename moves a log but never replaces one, and a delete removes it"(one, other) {
    const archive = `${LOG}.reset.2026-01-01T00-00-00.000Z`;
    await one.appendLog(LOG, ["first"]);
    await one.renameLog(LOG, archive);
    assert.equal(await other.statLog(LOG), undefined);
    await one.appendLog(LOG, ["second"]);
    await assert.rejects(one.renameLog(LOG, archive), { code: "STORAGE_FAILED" });
    assert.deepEqual([await textsOf(other, archive), await textsOf(other)], [["first"], ["second"]]);
    await one.deleteLog(LOG);
    assert.deepEqual(
      (await other.listLogs()).map(({ name }) => name),
      [archive],
    );
    assert.deepEqual(await textsOf(other), []);
  },

  async "a log's location ends in its name"(one) {
    assert.equal(one.locate(LOG).split(/[/\\]/).at(-1), LOG);
  },
};
