import { appendFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { runRecallTool, type Target, textOf } from "threadkeep";
import { toolCall } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { exchanges, type HarnessOptions, harness, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

vi.mock("node:fs/promises", { spy: true });

const DAY = 86_400_000;
const ALLERGY = "- The user is allergic to walnuts.";

function withNotes(options: HarnessOptions = {}) {
  const workspace = tempDir();
  const next = { text: ALLERGY, path: "" };
  const world = harness({
    workspace,
    memoryFlush: ({ append, path = "" }) => {
      next.path = path;
      return append(next.text);
    },
    ...options,
  });
  /** Has a flush write this, and gives its file. */
  const note = async (text: string, target: Target = "chat") => {
    next.text = text;
    await world.sessions.open(target).append(exchanges(2, 20));
    await world.sessions.open(target).compact();
    return next.path;
  };
  const found = async (query: string, target: Target = "chat") =>
    (await world.sessions.open(target).search(query)).map(({ excerpt }) => excerpt);
  return { ...world, workspace, note, found };
}

test("a note is read, found, opened and recalled unasked, in its own chat alone", async () => {
  const { session, sessions, note, found, say, sent } = withNotes();
  await note(ALLERGY);
  await note("- The user drives a tram.", "other");
  const notes = await session.notes();
  const file = expect.stringMatching(/^memory\/\w+\/2026-01-01\.md$/);
  expect(notes).toEqual([{ id: expect.any(String), file, time: "2026-01-01T12:00:00.000Z", text: ALLERGY }]);
  const [{ id, time }] = notes;
  expect(await session.search("walnuts")).toMatchObject([{ id, role: "note", file, time, excerpt: ALLERGY }]);
  const result = await runRecallTool(session, toolCall("recall_message", { id }));
  expect(result && textOf(result)).toBe(`id ${id}, note, 2026-01-01T12:00Z, page 1 of 1:\n${ALLERGY}`);
  await say("What am I allergic to?");
  expect(textIn(...sent)).toContain("walnuts");
  expect(await found("walnuts", "other")).toEqual([]);
  await expect(sessions.open("other").recall(id)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

test("a wall hides earlier notes from search but not from the host, and a deletion from both", async () => {
  const { session, sessions, note, found } = withNotes();
  await note(ALLERGY);
  await sessions.reset("chat");
  await note("- Walnuts are fine now.");
  expect(await found("walnuts")).toEqual(["- Walnuts are fine now."]);
  expect(await session.notes()).toHaveLength(2);
  await sessions.delete("chat");
  await sessions.open("chat").append({ role: "user", content: "Hello." });
  expect(await sessions.open("chat").notes()).toEqual([]);
  expect(await found("walnuts")).toEqual([]);
});

test.each(["daily", "idle"] as const)(
  "the notes of a session that expired (%s) count as that session's",
  async (mode) => {
    const reset = { mode, ...(mode === "idle" && { idleMinutes: 60 }) };
    const { session, sessions, storage, clock, say, found } = withNotes({ config: { session: { reset } } });
    await say("Hello.");
    clock.advance(DAY);
    await say("Hello again.");
    await sessions.settle();
    for (const { name } of await storage.listLogs()) if (name.includes(".reset.")) await storage.deleteLog(name);
    expect(await session.notes()).toHaveLength(1);
    expect(await found("walnuts")).toEqual(mode === "daily" ? [ALLERGY] : []);
  },
);

test("notes that no record names are the chat's own until a wall, and their file's day dates them", async () => {
  const { sessions, session, workspace, note, found, clock } = withNotes();
  const folder = dirname(await note(ALLERGY));
  rmSync(join(workspace, ".threadkeep"), { recursive: true });
  writeFileSync(join(folder, "2025-12-24.md"), "\uFEFF# Food\r\n- Likes figs.\r\n");
  writeFileSync(join(folder, "2025-12-24.md~"), "- Likes kale.");
  symlinkSync(await note("- Likes kale.", "other"), join(folder, "2025-12-25.md"));
  expect((await session.notes()).map(({ time, text }) => [time.slice(0, 10), text])).toEqual([
    ["2025-12-24", "# Food\n- Likes figs."],
    ["2026-01-01", ALLERGY],
  ]);
  expect(await found("figs walnuts kale")).toHaveLength(2);
  await sessions.reset("chat");
  clock.advance(DAY);
  writeFileSync(join(folder, "2026-01-02.md"), "- Likes green figs.");
  expect(await found("figs walnuts")).toEqual(["- Likes green figs."]);
  await sessions.delete("chat");
  await sessions.open("chat").append({ role: "user", content: "Hello." });
  expect(await sessions.open("chat").notes()).toEqual([]);
});

test("of the main chat's files, only what its flushes wrote is its own, however an editor saves them", async () => {
  const { note, found } = withNotes();
  const path = await note(ALLERGY, { main: true });
  writeFileSync(path, `\uFEFF${readFileSync(path, "utf8")}- Somebody else sells walnuts.\n`.replaceAll("\n", "\r\n"));
  expect(await found("walnuts", { main: true })).toEqual([ALLERGY]);
});

test("what a host's flush writes to the file itself goes with a retraction", async () => {
  const { session, found } = withNotes({
    memoryFlush({ path = "", messages }) {
      mkdirSync(dirname(path), { recursive: true });
      if (textIn({ messages }).includes("nuts")) appendFileSync(path, `${ALLERGY}\n`);
    },
  });
  const [id] = await session.append([{ role: "user", content: "No nuts, please." }, ...exchanges(2, 20)]);
  await session.compact();
  expect(await found("allergic")).toEqual([ALLERGY]);
  await session.retract(id);
  expect(await found("allergic")).toEqual([]);
});

test("notes are read again only when they have changed", async () => {
  const { note, found } = withNotes();
  const path = await note(ALLERGY);
  await note(ALLERGY);
  expect(await found("walnuts")).toEqual([ALLERGY]);
  const reads = () => vi.mocked(readFile).mock.calls.filter(([file]) => file === path).length;
  const before = reads();
  expect(before).toBeGreaterThan(0);
  await found("walnuts");
  expect(reads()).toBe(before);
  writeFileSync(path, "- The user is allergic to almonds.\n");
  expect(await found("allergic")).toEqual(["- The user is allergic to almonds."]);
});

test.each([false, true])("notes go out of reach with their branch (successors: %s)", async (truncate) => {
  const { session, note, found } = withNotes({
    config: { agents: { defaults: { compaction: { truncateAfterCompaction: truncate } } } },
  });
  const tip = async () => (await session.messages()).at(-1)?.id ?? "";
  const notes = async () => (await found("tram walnuts")).toSorted();
  const TRAM = "- The user drives a tram.";
  await note(TRAM);
  const first = await tip();
  await note(ALLERGY);
  const second = await tip();
  const [checkpoint] = await session.checkpoints();
  await session.branch(first);
  expect(await notes()).toEqual([TRAM]);
  expect(await session.notes()).toHaveLength(2);
  await session.branch(second);
  expect(await notes()).toEqual([TRAM, ALLERGY]);
  await session.restore(checkpoint.checkpointId);
  expect(await notes()).toEqual([TRAM]);
});

test("notes that are written after their messages were left are out of reach", async () => {
  const { session, note, found } = withNotes();
  await note(ALLERGY);
  const [first, , third] = await session.messages();
  await session.branch(first.id);
  await session.retract(third.id);
  expect(await session.notes()).toHaveLength(1);
  expect(await found("walnuts")).toEqual([]);
});
