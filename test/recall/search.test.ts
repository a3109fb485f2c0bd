import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { fileStorage, type Session } from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { harness } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const compaction = { truncateAfterCompaction: true };
const invalid = { code: "INVALID_ARGUMENT" };
const tell = async (session: Session, content: string) => (await session.append({ role: "user", content }))[0];
const found = async (session: Session, query: string) => (await session.search(query)).map(({ excerpt }) => excerpt);

test("identifiers match whole and in part, in arguments too, and the whole one comes first", async () => {
  const { session } = harness();
  await tell(session, "Order INV-2041 is paid");
  await tell(session, "Order INV-20417 is late, says the Café");
  await session.append(toolCallAnswer(toolCall("write", { path: "C:\\src\\a.ts", body: "x\nparseUserToken()" })));
  expect(await found(session, "inv-2041")).toEqual(["Order INV-2041 is paid", expect.stringContaining("20417")]);
  for (const query of ["parseUserToken", "usertoken", "parse_user_token", "C:\\src\\a.ts"])
    expect((await session.search(query))[0]).toMatchObject({ role: "assistant", time: expect.stringMatching(/Z$/) });
  expect(await found(session, "ＣＡＦＥ")).toHaveLength(1);
  expect(await found(session, "(.*")).toEqual([]);
});

test("repeats of one text take one place, which goes to the newest", async () => {
  const { session } = harness();
  const ids = [await tell(session, "ripe plum"), await tell(session, "plum"), await tell(session, "plum")];
  expect((await session.search("plum")).map(({ id }) => id)).toEqual([ids[2], ids[0]]);
});

test("the excerpt is around the match, however folding changes lengths", async () => {
  const { session } = harness();
  await tell(session, `${"น้ำ한글é ".repeat(5000)}the valve is green ${"z ".repeat(5000)}`);
  expect((await found(session, "valve"))[0]).toMatch(/^….+the valve is green.+…$/);
});

test("pages join up to the original and divide no character", async () => {
  const { session } = harness();
  const text = "👩‍👩‍👧 น้ำ 𠮷e\u0301\r\n".repeat(200);
  const id = await tell(session, text);
  const { pages } = await session.recall(id, { pageLength: 101 });
  const texts = [];
  for (let page = 1; page <= pages; page++) texts.push((await session.recall(id, { page, pageLength: 101 })).text);
  const characters = (part: string) => Array.from(new Intl.Segmenter().segment(part), ({ segment }) => segment);
  expect(texts.flatMap(characters)).toEqual(characters(text));
  await expect(session.recall(id, { page: pages + 1, pageLength: 101 })).rejects.toMatchObject(invalid);
  await expect(session.recall(id.slice(0, 2))).rejects.toMatchObject(invalid);
  await expect(session.search(" ")).rejects.toMatchObject(invalid);
  await expect(session.search("x", { signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
});

test.each(["reset", "delete"] as const)("nothing is found from before a %s", async (end) => {
  const { session, sessions } = harness({ compaction });
  const id = await tell(session, "plum one");
  await session.compact();
  expect(await found(session, "plum")).toEqual(["plum one"]);
  await sessions[end]("chat");
  await tell(session, "plum two");
  expect(await found(session, "plum")).toEqual(["plum two"]);
  await expect(session.recall(id)).rejects.toMatchObject(invalid);
});

test("what a branch or a restore left behind is not found, and a kept message is found once", async () => {
  const { session } = harness({ compaction: { ...compaction, keepRecentTokens: 20 } });
  await tell(session, `plum one ${"and ".repeat(50)}`);
  await tell(session, "plum two");
  await session.compact();
  const three = await tell(session, "plum three");
  await tell(session, "plum four");
  const words = async () => (await found(session, "plum")).map((text) => text.split(" ")[1]).sort();
  await session.branch(three);
  expect(await words()).toEqual(["one", "three", "two"]);
  await session.restore((await session.checkpoints())[0].checkpointId);
  expect(await words()).toEqual(["one", "two"]);
  await session.branch(null);
  expect(await words()).toEqual([]);
});

test("a fork has what was copied into it, and no more of its parent", async () => {
  const { session } = harness({ compaction });
  const id = await tell(session, "plum one");
  await session.compact();
  await tell(session, "plum two");
  const fork = await session.fork("other");
  await tell(session, "plum three");
  expect(await found(session, "plum")).toHaveLength(3);
  expect(await found(fork, "plum")).toEqual(["plum two"]);
  await expect(fork.recall(id)).rejects.toMatchObject(invalid);
});

test.each([true, false])("a header cannot claim another key's file (which names its key: %s)", async (named) => {
  const { session, sessions } = harness({ storage: fileStorage({ dir: tempDir() }) });
  const id = await tell(session, "plum secret");
  await tell(session, "shared");
  const other = sessions.open("other");
  await tell(other, "mine");
  const [{ transcript: theirs = "", sessionId }, { transcript: ours = "", key }] = [
    await session.status(),
    await other.status(),
  ];
  const [header, secret, shared] = readFileSync(theirs, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const save = (path: string, ...records: object[]) =>
    writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  if (!named) save(theirs, { ...header, threadkeep: undefined }, secret, shared);
  save(
    ours,
    { ...header, parentSession: theirs, threadkeep: { key, previousSessionId: sessionId } },
    { ...shared, parentId: null },
  );
  expect(await found(other, "plum shared")).toEqual(["shared"]);
  await expect(other.recall(id)).rejects.toMatchObject(invalid);
});

test("a copied folder uses its own files, and a hand edit is seen", async () => {
  const [dir, copy] = [tempDir(), tempDir()];
  const { session, sessions } = harness({ storage: fileStorage({ dir }), compaction });
  await tell(session, "plum one");
  const { transcript = "" } = await session.status();
  await session.compact();
  await sessions.close();
  cpSync(dir, copy, { recursive: true });
  const copied = harness({ storage: fileStorage({ dir: copy }) }).session;
  expect(await found(copied, "plum")).toEqual(["plum one"]);
  writeFileSync(transcript.replace(dir, copy), readFileSync(transcript, "utf8").replace("plum one", "a long pear"));
  expect(await found(copied, "plum pear")).toEqual(["a long pear"]);
});

test("a later search reads no transcript that is unchanged", async () => {
  const { session, storage } = harness({ compaction });
  await tell(session, "plum one");
  await session.compact();
  await session.search("pear");
  await tell(session, "pear two");
  const reads = vi.spyOn(storage, "readLogBackward");
  expect(await found(session, "pear")).toEqual(["pear two"]);
  expect(new Set(reads.mock.calls.map(([name]) => name)).size).toBe(1);
});

test("text beyond what is kept in memory is still searched", async () => {
  const { session } = harness();
  for (const word of ["plum", "pear", "lime"]) await tell(session, `${word} — ${"-".repeat(6_000_000)}`);
  for (const word of ["plum", "lime"]) expect(await found(session, word)).toEqual([expect.stringContaining(word)]);
});
