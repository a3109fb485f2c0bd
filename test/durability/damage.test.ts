import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempDir } from "../support/temp-dir.js";
import { compaction, filesIn, folder, header, jsonl, recordsIn, said, shown } from "../transcripts/support.js";
import { coded, manager, say, texts, user } from "../turns/support.js";

const ids = [..."abcdefghij"];
const chain = ids.map((id, index) => said(id, ids[index - 1] ?? null));
const edit = (file: string, change: (text: string) => string) =>
  writeFileSync(file, change(readFileSync(file, "utf8")));

/** Reading changes nothing, and a turn only adds to the file. Gives the damage that was reported. */
async function expectBridged({ dir, file }: { dir: string; file: string }, expected: string[]) {
  const before = filesIn(dir);
  const sessions = manager({ dir });
  const problems: string[] = [];
  sessions.on("damage", ({ problem }) => void problems.push(problem));
  expect(await shown(sessions.open("c"))).toEqual(expected);
  expect(filesIn(dir)).toEqual(before);
  await sessions.turn("c", "question", say("answer"));
  expect(readFileSync(file, "utf8").startsWith(before["s1.jsonl"])).toBe(true);
  expect(await shown(manager({ dir }).open("c"))).toEqual([...expected, "question", "answer"]);
  return problems.join(" ");
}

describe("a damaged transcript", () => {
  it("torn-tail: a cut at any byte of the last line loses at most that entry", async () => {
    const last = JSON.stringify(chain[1]);
    for (let length = 0; length <= last.length; length++) {
      const site = folder([header(3), chain[0]]);
      edit(site.file, (text) => text + last.slice(0, length));
      await expectBridged(site, length === last.length ? ["a", "b"] : ["a"]);
    }
  });

  it("torn-tail: half a header is followed by a whole one", async () => {
    const site = folder(['{"type":"session","ver']);
    await expectBridged(site, []);
    expect(JSON.parse(readFileSync(site.file, "utf8").split("\n")[1])).toMatchObject({ type: "session", id: "s1" });
  });

  it.each(['{"type":"sess', "\0\0\0\0", "[]", ""])("destructive-load: the header %j costs no message", async (line) => {
    expect(await expectBridged(folder([line, ...chain]), ids)).toMatch(/header/);
  });

  it("destructive-load: a tree whose header has lost its version is not flattened", async () => {
    await expectBridged(folder([header(), ...chain, said("z", "a")]), ["a", "z"]);
  });

  it.each(ids.slice(0, -1))("broken-chain: deleting the line %s costs only that line", async (id) => {
    const site = folder([header(3), ...chain.filter((entry) => entry.id !== id)]);
    const rest = ids.filter((other) => other !== id);
    expect(await expectBridged(site, rest)).toContain(`bridged: "${id}"`);
  });

  it("broken-chain: several gaps are bridged, and an abandoned branch stays out", async () => {
    const site = folder([header(3), chain[0], chain[2], said("x", "c"), chain[3], chain[5], chain[7]]);
    expect(await expectBridged(site, [..."acdfh"])).toContain('"g", "e", "b"');
  });

  it("broken-chain: a gap that took the first kept entry and its child costs only those", async () => {
    const site = folder([header(3), ...chain.toSpliced(5, 2), compaction("C", "j", "f")]);
    expect(await expectBridged(site, ["summary C", "h", "i", "j"])).toMatch(/first kept entry/);
  });
});

it.each(["", "\0\0\0\0", '{"agent:main:chat:c": {"sessionId": "s1", "upd'])(
  "store-corruption: nothing writes over %j, and the same manager works once it is mended",
  async (text) => {
    const { dir } = folder([header(3), chain[0]]);
    const store = join(dir, "sessions.json");
    const sound = readFileSync(store);
    writeFileSync(store, text);
    const before = filesIn(dir);
    const sessions = manager({ dir });
    for (const attempt of [
      () => sessions.list(),
      () => sessions.turn("c", "question", say("answer")),
      () => sessions.open("new").append(user("x")),
      () => sessions.open("c").update({ label: "x" }),
      () => sessions.reset("c"),
      () => sessions.delete("c"),
      () => sessions.cleanup(),
    ]) {
      const message = expect.stringMatching(/sessions\.json cannot be read at line 1, column \d+/);
      await expect(attempt()).rejects.toMatchObject({ ...coded("STORE_CORRUPT"), message });
    }
    expect(filesIn(dir)).toEqual(before);
    writeFileSync(store, sound);
    await sessions.turn("c", "question", say("answer"));
    expect(await texts(sessions.open("c"))).toEqual(["a", "question", "answer"]);
  },
);

describe("files as people save them", () => {
  it.each<[string, (text: string) => string]>([
    ["a BOM", (text) => `\uFEFF${text}`],
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["blank lines", (text) => `\n \n${text.replaceAll("\n", "\n\t\n")}`],
    ["no final newline", (text) => text.trimEnd()],
    ["trailing commas", (text) => text.replace(/}$/gm, ",}")],
  ])("a store and a transcript with %s read like clean ones", async (_name, save) => {
    const site = folder([header(3), ...chain]);
    edit(site.file, save);
    edit(join(site.dir, "sessions.json"), (text) => save(`${text}\n`));
    expect(await expectBridged(site, ids)).toBe("");
  });

  it("a journal with a BOM and CRLF reads like a clean one", async () => {
    const dir = tempDir();
    const now = { sessionId: "s1", updatedAt: 1 };
    const journal = jsonl([{ key: "agent:main:chat:c", was: null, now }]);
    writeFileSync(join(dir, "sessions.json.journal"), `\uFEFF${journal.replaceAll("\n", "\r\n")}`);
    expect(await manager({ dir }).list()).toEqual([{ ...now, key: "agent:main:chat:c" }]);
  });
});

describe("a hand edit made while we run", () => {
  it("is kept in the store, beside what the turn writes", async () => {
    const { dir } = folder([header(3)], { label: "old" });
    const store = join(dir, "sessions.json");
    const sessions = manager({ dir });
    await sessions.turn("c", "question", async (session) => {
      await session.update({ mine: true });
      edit(store, (text) => text.replace('"old"', '/* renamed */ "new"').replace("{", '{ added: { sessionId: "s2" },'));
      await say("answer")(session);
    });
    await sessions.close();
    expect(JSON.parse(readFileSync(store, "utf8"))).toMatchObject({
      added: { sessionId: "s2" },
      "agent:main:chat:c": { label: "new", mine: true, totalTokens: expect.any(Number) },
    });
  });

  it.each(["between turns", "during a turn"])("reaches the context and a successor when made %s", async (when) => {
    const { dir, file } = folder([header(3), ...chain]);
    const compaction = { truncateAfterCompaction: true, keepRecentTokens: 40 };
    const sessions = manager({ dir, config: { compaction } });
    const redact = () => edit(file, (text) => text.replace("my password", "[removed]"));
    await sessions.turn("c", "my password", async (session) => {
      if (when === "during a turn") redact();
      await say("answer")(session);
    });
    if (when === "between turns") redact();
    const session = sessions.open("c");
    expect((await texts(session)).slice(-2)).toEqual(["[removed]", "answer"]);
    await session.compact();
    expect((await session.status()).transcript).not.toBe(file);
    expect(JSON.stringify(filesIn(dir))).not.toContain("my password");
  });

  it("leaves a whole transcript when it is emptied during a turn", async () => {
    const { dir, file } = folder([header(3), ...chain]);
    await manager({ dir }).turn("c", "question", async (session) => {
      writeFileSync(file, "");
      await say("answer")(session);
    });
    expect(recordsIn(file)).toMatchObject([{ type: "session" }, { type: "message", parentId: null }]);
  });
});
