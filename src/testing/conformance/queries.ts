import assert from "node:assert/strict";
import type { LogQuery, RowQuery, Storage } from "../../storage/storage.js";
import { TAG } from "../../store/tags.js";
import { AWKWARD, type Checks, rowWith } from "./check.js";

const LONG = Array.from({ length: 3000 }, (_, index) => index).join("");
/** The long ones are too long for an index, and differ only at their ends. */
const ODD = [...AWKWARD, `${LONG}a`, `${LONG}b`];

const headerOf = (key: string): string => JSON.stringify({ type: "session", threadkeep: { key } });

const keysOf = async (storage: Storage, query: RowQuery): Promise<string[]> =>
  (await storage.findRows(query)).map(([key]) => key);

const namesOf = async (storage: Storage, query: LogQuery): Promise<string[]> =>
  (await storage.findLogs(query)).map(({ name }) => name);

async function assertTagged(storage: Storage, tags: string[], keys: string[]): Promise<void> {
  assert.deepEqual([await keysOf(storage, { tags }), await storage.countRows({ tags })], [keys, keys.length]);
}

export const queryChecks: Checks = {
  async "queries of an empty store find nothing"(one) {
    await assertTagged(one, [], []);
    await assertTagged(one, [TAG.pending], []);
    assert.deepEqual([await one.findLogs({}), await one.findLogs({ tag: TAG.key("k"), prefix: "a" })], [[], []]);
  },

  async "rows are found newest first, and a time that is no number counts as 0"(one, other) {
    const times = { e: -5, b: 10, d: "soon", a: 1_800_000_000_000.5, c: 9, aa: 1_800_000_000_000.25 };
    for (const [key, updatedAt] of Object.entries(times)) await one.updateRow(key, () => rowWith({ updatedAt }));
    assert.deepEqual(await keysOf(other, {}), ["a", "aa", "b", "c", "d", "e"]);
    assert.deepEqual(await other.findRows({ limit: 1 }), [["a", rowWith({ updatedAt: times.a })]]);
    assert.deepEqual(await keysOf(other, { after: { key: "a", updatedAt: times.a }, limit: 2 }), ["aa", "b"]);
    assert.deepEqual(await keysOf(other, { after: { key: "d", updatedAt: Number.NaN } }), ["e"]);
    await one.updateRow("c", () => rowWith({ updatedAt: 11 }));
    assert.deepEqual(await keysOf(other, { limit: 4 }), ["a", "aa", "c", "b"]);
  },

  async "pages give each row once, through ties and after their last row has gone"(one, other) {
    for (const tags of [undefined, [TAG.owner("ann")]]) {
      for (const [index, key] of ODD.entries())
        await one.updateRow(key, () => rowWith({ updatedAt: index % 2, owner: index % 5 ? "ann" : "bob" }));
      const all = await keysOf(other, { tags });
      assert.deepEqual(new Set(all), new Set(ODD.filter((_, index) => !tags || index % 5)));
      let after: RowQuery["after"];
      for (let at = 0; at < all.length; at++) {
        const page = await other.findRows({ tags, limit: 3, after });
        assert.deepEqual(
          page.map(([key]) => key),
          all.slice(at, at + 3),
        );
        const [key, { updatedAt }] = page[0] ?? assert.fail();
        after = { key, updatedAt };
        if (at % 2) await one.updateRow(key, () => undefined);
      }
      assert.deepEqual(await other.findRows({ tags, after }), []);
    }
  },

  async "a row's tags follow its changes, and a query wants all of its tags"(one, other) {
    const [ann, bob, child] = [TAG.owner("ann"), TAG.owner("bob"), TAG.parent("p")];
    await one.updateRow("a", () => rowWith({ owner: "ann", updatedAt: 2 }));
    await one.updateRow("b", () => rowWith({ owner: "ann", parentSessionKey: "p" }));
    await assertTagged(other, [ann], ["a", "b"]);
    await assertTagged(other, [ann, child, ann], ["b"]);
    await one.updateRow("b", (row) => row && { ...row, updatedAt: 3 });
    await assertTagged(other, [ann], ["b", "a"]);
    await other.updateRow("b", (row) => row && { ...row, owner: "bob", sessionId: "Next" });
    for (const storage of [one, other]) {
      await assertTagged(storage, [ann], ["a"]);
      await assertTagged(storage, [ann, child], []);
      await assertTagged(storage, [bob, TAG.log("next.jsonl")], ["b"]);
      await assertTagged(storage, [TAG.log("s.jsonl")], ["a"]);
    }
    await one.updateRow("b", () => undefined);
    await assertTagged(other, [bob], []);
    await one.updateRow("b", () => rowWith());
    await one.close();
    await assertTagged(other, [child], []);
    await assertTagged(one, [], ["a", "b"]);
  },

  async "any text is a tag, and matches only itself"(one, other) {
    for (const [index, text] of ODD.entries()) {
      await one.updateRow(text, () => rowWith({ owner: text }));
      await one.appendLog(`${index}.jsonl`, [headerOf(text)]);
    }
    for (const [index, text] of ODD.entries()) {
      await assertTagged(other, [TAG.owner(text)], [text]);
      assert.deepEqual(await namesOf(other, { tag: TAG.key(text) }), [`${index}.jsonl`]);
    }
  },

  async "logs are found by a literal prefix, and in pages"(one, other) {
    const names = ["a", "a_", "a%", "ab", "a-b", "a[b]", "Bb", "b", "é", "a🧵", "a\uffee"].map(
      (stem) => `${stem}.jsonl`,
    );
    for (const [index, name] of names.entries()) await one.appendLog(name, [headerOf(index % 3 ? "k" : "other")]);
    for (const prefix of ["", "a", "a_", "a%", "a[", "a🧵", "B", "b.jsonl", "c"]) {
      const found = await namesOf(other, { prefix });
      assert.deepEqual(found.sort(), names.filter((name) => name.startsWith(prefix)).sort());
    }
    assert.deepEqual(await other.findLogs({ prefix: "ab" }), [await one.statLog("ab.jsonl")]);
    for (const query of [{}, { prefix: "a" }, { tag: TAG.key("k") }, { tag: TAG.key("k"), prefix: "a" }]) {
      const all = await namesOf(other, query);
      for (let at = 0; at <= all.length; at++)
        assert.deepEqual(await namesOf(other, { ...query, limit: 2, after: all[at - 1] }), all.slice(at, at + 2));
    }
    const both = await namesOf(other, { tag: TAG.key("k"), prefix: "a" });
    assert.deepEqual(both.sort(), names.filter((name, index) => index % 3 && name.startsWith("a")).sort());
    const [first = "", ...rest] = await namesOf(other, {});
    await one.deleteLog(first);
    assert.deepEqual(await namesOf(other, { after: first }), rest);
  },

  async "a log's tags come from its first line, and follow it when it is renamed, replaced or deleted"(one, other) {
    const expectLogs = async (ofOld: string[], ofNew: string[]): Promise<void> => {
      for (const storage of [one, other]) {
        const found = [
          await namesOf(storage, { tag: TAG.key("old") }),
          await namesOf(storage, { tag: TAG.key("new") }),
        ];
        assert.deepEqual(found, [ofOld, ofNew]);
      }
    };
    await one.appendLog("plain.jsonl", ["no JSON", headerOf("old")]);
    await one.writeLog("a.jsonl", []);
    await expectLogs([], []);
    await one.appendLog("a.jsonl", [headerOf("old")]);
    const info = await other.appendLog("a.jsonl", [headerOf("new")]);
    assert.deepEqual(await one.findLogs({ tag: TAG.key("old") }), [info]);
    await expectLogs(["a.jsonl"], []);
    await one.renameLog("a.jsonl", "b.jsonl");
    await expectLogs(["b.jsonl"], []);
    await one.writeLog("b.jsonl", [headerOf("new")]);
    await expectLogs([], ["b.jsonl"]);
    await one.deleteLog("b.jsonl");
    await one.appendLog("b.jsonl", [headerOf("old"), "{}"]);
    await expectLogs(["b.jsonl"], []);
    await other.writeLog("b.jsonl", ["{}"]);
    await expectLogs([], []);
    await one.writeLog("c.jsonl", [headerOf("agent:main:chat:owner:ann:1")]);
    assert.deepEqual(await namesOf(other, { tag: TAG.owner("ann") }), ["c.jsonl"]);
    await other.deleteLog("c.jsonl");
    assert.deepEqual(await namesOf(one, { tag: TAG.owner("ann") }), []);
  },
};
