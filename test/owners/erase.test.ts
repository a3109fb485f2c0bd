import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { fileStorage, type SessionManager, type SessionManagerOptions, type Storage, type Target } from "threadkeep";
import { describe, expect, test } from "vitest";
import { ENDING_MARK } from "../support/marks.js";
import { tempDir } from "../support/temp-dir.js";
import { busy, pause, stores } from "../turns/stores.js";
import { coded, manager, say, texts, user } from "../turns/support.js";

const WORD = "zebrafish";
const ann = { channel: "telegram", peer: 1 };
const stranger = { channel: "telegram", peer: "ann" };
const config = {
  session: { identityLinks: { Ann: ["telegram:1"] } },
  compaction: { truncateAfterCompaction: true },
};
const noting = (workspace: string): Partial<SessionManagerOptions> => ({
  config,
  workspace,
  memoryFlush: ({ append, messages }) => append(`Noted: ${JSON.stringify(messages).includes(WORD) ? WORD : "other"}`),
});
const tell = (sessions: SessionManager, target: Target, text = WORD) => sessions.turn(target, text, say(`re ${text}`));

const textUnder = (dir: string) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"))
    .join("\n");

/** All that the port shows, and on disk every file too. */
async function everything(storage: Storage) {
  let text = JSON.stringify(await storage.listRows());
  for (const { name } of await storage.listLogs())
    for await (const batch of storage.readLog(name)) text += batch.map((line) => line.text).join("\n");
  return storage.locate().endsWith("sessions.json") ? text + textUnder(join(storage.locate(), "..")) : text;
}

async function exported(sessions: SessionManager, subject: Parameters<SessionManager["export"]>[0]) {
  let text = "";
  for await (const piece of sessions.export(subject)) text += piece;
  return JSON.parse(text);
}

async function plant(sessions: SessionManager) {
  await tell(sessions, ann);
  await sessions.open(ann).compact();
  await sessions.reset(ann);
  await tell(sessions, ann);
  await sessions.open(ann).update({ label: WORD });
  await tell(sessions, { ...ann, thread: 7 });
  await tell(sessions, { subagent: true, parent: ann });
  await sessions.open(ann).fork("copy");
  await sessions.delete("copy");
  await tell(sessions, { owner: "ann", chat: "web" });
  await sessions.delete({ owner: "ann", chat: "web" });
  await tell(sessions, stranger, "hello");
  await sessions.settle();
}

describe.each(stores())("on %s", (_, pair) => {
  test("each person has an owner of their own, which children inherit", async () => {
    const { here } = await pair({ config });
    const owners: Array<[Target, string | undefined]> = [
      [ann, "ann"],
      [{ ...ann, account: "work" }, "ann"],
      [stranger, "telegram:ann"],
      [{ channel: "telegram", peer: "work:2" }, "telegram:work:2"],
      [{ channel: "telegram", account: "work", peer: 2 }, "telegram/work:2"],
      [{ channel: "slack", peer: "U1", thread: 3 }, "slack:U1"],
      [{ subagent: "helper", parent: { subagent: "lead", parent: ann } }, "ann"],
      [{ subagent: true, parent: { owner: "bob", chat: "unbegun" } }, "bob"],
      [{ channel: "telegram", group: 5, peer: 1 }, undefined],
      [{ main: true }, undefined],
    ];
    for (const [target, owner] of owners) {
      const { key } = await tell(here, target);
      await here.reset({ key });
      const rows = await here.list(owner ? { owner } : {});
      expect(
        rows.filter((row) => row.key === key).map((row) => row.owner),
        key,
      ).toEqual([owner]);
    }
  });

  test("a list comes in pages", async () => {
    const { here } = await pair({ now: () => 1_800_000_000_000 });
    for (const chat of [1, 2, 3, 4, 5]) await here.receive({ owner: "ann", chat }, "hi", { answer: chat % 2 === 1 });
    await here.receive({ owner: "bob", chat: 1 }, "hi");
    const first = await here.list({ owner: "ann", waiting: true, limit: 2 });
    const second = await here.list({ owner: "ann", waiting: true, limit: 2, after: first[1] });
    expect([...first, ...second].map(({ key }) => key.at(-1)).sort()).toEqual(["1", "3", "5"]);
    expect(await here.list({ owner: "ann", waiting: false })).toHaveLength(2);
    await expect(here.list({ owner: undefined })).rejects.toMatchObject(coded("INVALID_TARGET"));
    await expect(here.erase({ owner: "ann", chat: undefined as never })).rejects.toMatchObject(coded("INVALID_TARGET"));
  });

  test("an erasure leaves nothing of the person, wherever the first attempt was cut off", async () => {
    const workspace = tempDir();
    const { here, there, storage, hooks } = await pair(noting(workspace));
    for (let allowed = 0, isDone = false; !isDone; allowed++) {
      await plant(there);
      expect(textUnder(workspace)).toContain(WORD);
      let writes = 0;
      hooks.before = (method) => {
        if (/^(update|delete)/.test(method) && writes++ >= allowed) throw new Error("dead");
        expect(method).not.toBe("listRows");
      };
      isDone =
        (await here.erase({ owner: "ann" }).then(Boolean, (error) => expect(error.message).toBe("dead") ?? false)) ===
        true;
      if (!isDone) await there.erase({ owner: "ann" });
      expect((await everything(storage)) + textUnder(workspace)).not.toContain(WORD);
      expect(await texts(there.open(stranger))).toEqual(["hello", "re hello"]);
      await there.erase(stranger);
      expect([await storage.listRows(), textUnder(workspace)]).toEqual([[], ""]);
      for (const { name } of await storage.listLogs()) expect(name).toEqual(ENDING_MARK);
    }
  }, 240_000);

  test("an export and a dry run show the person's data alone, and change nothing", async () => {
    const { here, storage } = await pair(noting(tempDir()));
    await plant(here);
    const logs = await storage.listLogs();
    const report = await here.erase({ owner: "ann" }, { dryRun: true });
    const { conversations } = await exported(here, { owner: "ann" });
    expect(conversations.map(({ key }: { key: string }) => key)).toEqual(report.keys);
    expect(report.keys).toHaveLength(5);
    expect(JSON.stringify(conversations)).toContain(`Noted: ${WORD}`);
    expect(JSON.stringify(conversations)).not.toContain("hello");
    expect(await storage.listLogs()).toEqual(logs);
    expect(await exported(here, "nobody")).toEqual({ conversations: [] });
  });

  test("forks that are someone else's stay", async () => {
    const { here } = await pair();
    await tell(here, ann, "shared");
    const others: Target[] = [{ owner: "bob", chat: 1 }, { channel: "telegram", group: 5 }, { main: true }];
    for (const target of [...others, "reused"]) await here.open(ann).fork(target);
    await here.delete("reused");
    await tell(here, "reused", "shared");
    await here.erase(ann);
    for (const target of [...others, "reused"]) expect(await texts(here.open(target))).toContain("shared");
  });

  test.each(["here", "there"] as const)("a turn and a session %s bring nothing back", async (where) => {
    const both = await pair();
    const [sessions, { here, storage }] = [both[where], both];
    await tell(sessions, "c");
    const early = sessions.open("c");
    await early.status();
    const running = await busy(sessions, "c", WORD);
    await here.receive("c", WORD);
    await here.erase("c");
    await expect(running.finish()).rejects.toMatchObject(coded("TURN_ABORTED"));
    const refusesWrites = async () => {
      await expect(early.update({ label: WORD })).rejects.toMatchObject(coded("SESSION_LOST"));
      await expect(early.append(user(WORD))).rejects.toMatchObject(coded("SESSION_LOST"));
    };
    await refusesWrites();
    expect(await storage.listRows()).toEqual([]);
    await tell(sessions, "c", "anew");
    await refusesWrites();
    expect(await texts(sessions.open("c"))).toEqual(["anew", "re anew"]);
    expect(await everything(storage)).not.toContain(WORD);
  });

  test("a flush and a summary in another process come too late", async () => {
    const [workspace, { wait, reached, open }] = [tempDir(), pause()];
    const { here, there, storage } = await pair({
      workspace,
      memoryFlush: ({ append }) => wait().then(() => append(WORD)),
    });
    await tell(there, "c");
    const compacting = there.open("c").compact();
    await reached;
    await here.erase("c");
    open();
    await Promise.allSettled([compacting]);
    expect((await everything(storage)) + textUnder(workspace)).not.toContain(WORD);
    expect(await storage.listRows()).toEqual([]);
  });

  test("a turn can erase its own chat", async () => {
    const { here, storage } = await pair();
    let erasing: Promise<unknown> | undefined;
    const turn = here.turn("c", WORD, async () => {
      erasing = here.erase("c");
      await erasing;
    });
    await expect(turn).rejects.toMatchObject(coded("TURN_ABORTED"));
    await erasing;
    expect(await everything(storage)).not.toContain(WORD);
  });

  test("a deletion archives predecessors, can be repeated, and outlasts a late update", async () => {
    const { here, there, storage, hooks } = await pair({ config });
    for (let round = 0; round < 2; round++) {
      await tell(here, "c");
      await here.open("c").compact();
    }
    const early = here.open("c");
    hooks.before = (method) => method === "renameLog" && Promise.reject(new Error("dead"));
    await expect(here.delete("c")).rejects.toThrow("dead");
    expect(await there.delete("c")).toBe("done");
    const names = (await storage.listLogs()).map(({ name }) => name);
    expect(names.filter((name) => !name.includes(".deleted."))).toEqual([ENDING_MARK]);
    expect(names).toHaveLength(4);
    await expect(early.update({ label: "late" })).rejects.toMatchObject(coded("SESSION_LOST"));
    for (const sessions of [there, manager({ storage })])
      await expect(sessions.open("c").update({ label: "late" })).rejects.toMatchObject(coded("SESSION_LOST"));
    expect(await there.delete("c")).toBe("absent");
    expect(await here.open("new").update({ label: "x" })).toMatchObject({ label: "x" });
  });
});

test("under per-peer, a stranger is not the web owner of the same name", async () => {
  const sessions = manager({ config: { session: { dmScope: "per-peer" } } });
  await tell(sessions, stranger);
  await sessions.reset(stranger);
  expect(await sessions.erase({ owner: "ann" })).toEqual({ keys: [], logs: 0 });
  expect(await sessions.erase({ owner: "direct:ann" })).toMatchObject({ logs: 2 });
});

test.each(["nothing", "reset", "delete"] as const)("OpenClaw's files go after %s", async (first) => {
  const dir = tempDir();
  const write = (name: string, id: string) => {
    const message = { type: "message", id: "m", parentId: null, message: user(WORD) };
    writeFileSync(
      join(dir, name),
      `${JSON.stringify({ type: "session", version: 3, id })}\n${JSON.stringify(message)}\n`,
    );
  };
  for (const name of ["s1.jsonl", "s1.trajectory.jsonl", "s1.jsonl.bak.2026-01-01T00-00-00.000Z"]) write(name, "s1");
  write("s0.jsonl.reset.2026-01-01T00-00-00.000Z", "s0");
  write("s10.jsonl", "s10");
  const row = {
    sessionId: "s1",
    updatedAt: Date.now(),
    usageFamilySessionIds: ["s0", "s1"],
    origin: { from: "slack:U1" },
  };
  const other = { sessionId: "s10", updatedAt: Date.now() };
  writeFileSync(join(dir, "sessions.json"), JSON.stringify({ "agent:main:slack:direct:u1": row, other }));
  const sessions = manager({ dir, config: { session: { maintenance: { mode: "warn" } } } });
  if (first !== "nothing") await sessions[first]({ channel: "slack", peer: "U1" });
  await sessions.erase({ owner: "slack:U1" });
  expect(readdirSync(dir).filter((name) => name.includes(".jsonl") && !name.startsWith("ended-"))).toEqual([
    "s10.jsonl",
  ]);
});

test("erasing each key that release 001c796 stored leaves no log that names a key", async () => {
  const dir = tempDir();
  cpSync(fileURLToPath(new URL("../fixtures/001c796/folder/sessions", import.meta.url)), dir, { recursive: true });
  const storage = fileStorage({ dir });
  const sessions = manager({ storage });
  const rows = await sessions.list();
  expect(rows.filter(({ owner }) => owner)).not.toEqual([]);
  for (const { key, owner } of rows) await sessions.erase(owner ? { owner } : { key });
  const left = await everything(storage);
  for (const { key } of rows) expect(left).not.toContain(JSON.stringify(key));
});

test("what a killed writer left half written goes too", async () => {
  const dir = tempDir();
  const sessions = manager({ dir });
  await tell(sessions, "c");
  writeFileSync(join(dir, `sessions.json.${2 ** 22 + 1}.left.tmp`), WORD);
  await sessions.erase("c");
  expect(textUnder(dir)).not.toContain(WORD);
});
