import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type FileSystem, fileStorage, nodeFileSystem } from "threadkeep";
import { toolCall } from "threadkeep/testing";
import { describe, expect, it } from "vitest";
import { image } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { coded, manager, say, user } from "../turns/support.js";
import { compaction, entry, filesIn, folder, header, jsonl, recordsIn, said, shown } from "./support.js";

const plain = (content: string, role = "user") => ({ type: "message", message: { role, content } });
const version1 = [
  { ...header(), branchedFrom: "/old.jsonl", provider: "acme" },
  plain("a"),
  { ...plain("b", "hookMessage"), extra: [1] },
  { type: "compaction", summary: "old", firstKeptEntryIndex: 2 },
  plain("c"),
];
const tree = [
  said("a", null),
  said("b", "a"),
  entry("compaction", "C", "b", { summary: "old", firstKeptEntryId: "b" }),
  said("c", "C"),
];

describe("versions", () => {
  it.each([[1, version1], ...[2, 3, 4].map((version) => [version, [header(version), ...tree]])] as Array<
    [number, unknown[]]
  >)("version %i is read without changing a file", async (_version, lines) => {
    const { dir } = folder(lines);
    const before = filesIn(dir);
    const sessions = manager({ dir });
    expect(await shown(sessions.open("c"))).toEqual(["old", "b", "c"]);
    expect(await sessions.open("c").history()).toHaveLength(4);
    await Promise.all([sessions.open("c").status(), sessions.list()]);
    await sessions.close();
    expect(filesIn(dir)).toEqual(before);
  });

  it("upgrades version 1 on the first write, with the same ids and one copy", async () => {
    const { dir, file, open } = folder(version1);
    const session = open();
    const ids = (await session.history()).map(({ id }) => id);
    ids.push(...(await session.append(user("d"))), ...(await session.append(user("e"))));
    const [first, ...entries] = recordsIn(file);
    expect(first).toMatchObject({ version: 3, parentSession: "/old.jsonl", provider: "acme" });
    expect(entries.map(({ id, parentId }) => [id, parentId])).toEqual(ids.map((id, at) => [id, ids[at - 1] ?? null]));
    expect(entries[1]).toMatchObject({ extra: [1], message: { role: "custom" } });
    expect(Object.entries(filesIn(dir)).filter(([name]) => name.startsWith("s1.jsonl.bak."))).toEqual([
      [expect.any(String), jsonl(version1)],
    ]);
    expect(await shown(open())).toEqual(["old", "b", "c", "d", "e"]);
  });

  it("does not add to version 4", async () => {
    const { dir, file } = folder([header(4), ...tree]);
    await expect(manager({ dir }).turn("c", "hi", say("no"))).rejects.toMatchObject(coded("TRANSCRIPT_VERSION"));
    expect(readFileSync(file, "utf8")).toBe(jsonl([header(4), ...tree]));
  });

  it("keeps unknown types and fields", async () => {
    const entries = [said("a", null, { extra: { deep: true } }), entry("new", "u", "a", { data: 1 })];
    const { dir, open } = folder([header(3), ...entries], { acp: { mode: "x" } });
    await manager({ dir }).turn("c", "hi", say("hello"));
    expect((await open().history()).slice(0, 3)).toMatchObject([...entries, { parentId: "u" }]);
    expect((await open().status()).row?.acp).toEqual({ mode: "x" });
  });

  it("reads a file that was edited by hand like a clean one", async () => {
    const [a, b, c] = [said("a", null), said("b", "a"), said("c", "b")].map((record) => JSON.stringify(record));
    const { open } = folder([
      `\uFEFF${JSON.stringify(header(3))}\r`,
      a?.replace('"message"', '"Message"').replace('"user"', '"USER"'),
      "",
      b?.replace(/}$/, ",}"),
      `${c},`,
    ]);
    expect(await shown(open())).toEqual(["a", "b", "c"]);
  });

  it("applies pi's edits and system messages", async () => {
    const system = (content: string, sections = {}) => ({ role: "system", content, sections });
    const { open } = folder([
      header(3),
      entry("message", "s", null, { message: system("replaced") }),
      said("a", "s"),
      said("b", "a"),
      compaction("C", "b", "s", { systemMessage: system("base", { one: "1", two: "2" }) }),
      entry("message", "t", "C", { message: system("more", { one: null }) }),
      entry("context_edit", "x", "t", { targetId: "a", replacement: null }),
      entry("context_edit", "y", "x", { targetId: "b", replacement: null }),
      entry("context_edit", "z", "y", { targetId: "b", replacement: { content: "edited" } }),
      entry("usage", "u", "z"),
    ]);
    expect(await shown(open())).toEqual(["summary C", "edited"]);
    expect((await open().context()).system).toBe("base\n\nmore\n\n2");
  });

  it("leaves out a message that pi's user took out, and sizes a picture that one put in", async () => {
    const edited = (replacement: unknown) =>
      folder([
        header(3),
        said("a", null),
        said("b", "a"),
        entry("context_edit", "x", "b", { targetId: "a", replacement }),
      ]).open();
    expect(await shown(edited(null))).toEqual(["b"]);
    const { tokens } = await edited({ content: [image(4000)] }).context();
    expect(tokens).toBeGreaterThan(1000);
  });
});

describe("writing", () => {
  it("gives every record the fields that the format requires, in private files", async () => {
    const dir = tempDir();
    const sessions = manager({ dir, now: () => 5 });
    const { sessionId } = await sessions.turn("c", "hi", (session) =>
      session.append([
        { role: "assistant", content: [toolCall("read", {}, "t1")] },
        { role: "toolResult", toolCallId: "t1", content: "text" },
        { role: "custom", customType: "note", content: "n" },
        { role: "bashExecution", command: "ls", output: "" },
      ]),
    );
    await sessions.close();
    const timestamp = "1970-01-01T00:00:00.005Z";
    const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0, known: false } };
    const [first, ...entries] = recordsIn(join(dir, `${sessionId}.jsonl`));
    expect(first).toMatchObject({ type: "session", version: 3, id: sessionId, timestamp, cwd: process.cwd() });
    expect(entries).toMatchObject(
      [
        { content: "hi" },
        { api: "unknown", provider: "acme", model: "small", stopReason: "toolUse", usage },
        { toolName: "read", isError: false, content: [{ type: "text", text: "text" }] },
        { display: false },
        { cancelled: false, truncated: false },
      ].map((message, at) => ({
        id: expect.any(String),
        parentId: entries[at - 1]?.id ?? null,
        timestamp,
        message: { ...message, timestamp: 5 },
      })),
    );
    expect(readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777)).toEqual([0o600, 0o600]);
  });

  it("puts a header in a transcript that was emptied in an editor", async () => {
    const { file, open } = folder([""]);
    const session = open();
    await session.append(user("a"));
    await session.append(user("b"));
    expect(recordsIn(file).map(({ type }) => type)).toEqual(["session", "message", "message"]);
  });

  it("a copied folder writes to its own file, never the original", async () => {
    const name = "s1-topic-7.jsonl";
    const { dir, file } = folder([header(3), said("a", null)], {}, name);
    writeFileSync(
      join(dir, "sessions.json"),
      JSON.stringify({ "agent:main:chat:c": { sessionId: "s1", updatedAt: 1, sessionFile: file } }),
    );
    const copy = tempDir();
    cpSync(dir, copy, { recursive: true });
    const before = filesIn(dir);
    await manager({ dir: copy }).turn("c", "hi", say("hello"));
    expect(filesIn(dir)).toEqual(before);
    expect(recordsIn(join(copy, name))).toHaveLength(4);
  });

  it("prefers a relative sessionFile, and ignores one that leads elsewhere", async () => {
    const lines = [header(3), said("a", null)];
    expect(await shown(folder(lines, { sessionFile: "other.jsonl" }, "other.jsonl").open())).toEqual(["a"]);
    const elsewhere = folder([header(3), said("foreign", null)], {}, "other.jsonl");
    expect(await shown(folder(lines, { sessionFile: elsewhere.file }).open())).toEqual(["a"]);
  });
});

describe("a long transcript", () => {
  const many = (count: number) =>
    Array.from({ length: count }, (_, n) => said(`"${n}"`, n ? `"${n - 1}"` : null, { padding: "x".repeat(1000) }));

  it("resumes from its tail alone", async () => {
    const { dir, file } = folder([header(3), ...many(5000), compaction("C", '"4999"', '"4990"')]);
    const disk = nodeFileSystem();
    let bytes = 0;
    const read: FileSystem["read"] = (...args) => {
      const count = disk.read(...args);
      bytes += count;
      return count;
    };
    // Recall would look the ten unanswered messages up, and index the rest to do so.
    const sessions = manager({
      storage: fileStorage({ dir, fs: { ...disk, read } }),
      config: { recall: { auto: false } },
    });
    await sessions.turn("c", "hi", say("hello"));
    expect(await shown(sessions.open("c"))).toHaveLength(13);
    expect(await sessions.open("c").history({ limit: 20 })).toHaveLength(20);
    expect(bytes).toBeGreaterThan(10_000);
    expect(bytes).toBeLessThan(statSync(file).size / 20);
  });

  it.each(["one manager", "a new manager for each page"])("pages through history with %s", async (how) => {
    const entries = many(45);
    const { open } = folder([header(3), ...entries]);
    const session = open();
    const all = await session.history({ limit: 10 });
    for (let n = 0; n < 5; n++)
      all.unshift(...(await (how === "one manager" ? session : open()).history({ limit: 10, before: all[0]?.id })));
    expect(all).toEqual(entries);
    await expect(session.history({ before: "nowhere" })).rejects.toMatchObject(coded("INVALID_ARGUMENT"));
  });
});
