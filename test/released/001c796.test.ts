import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createSessionManager, type FileStat, fileStorage, nodeFileSystem, type Storage, textOf } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { scriptedLlm, strictProvider, testClock } from "threadkeep/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { cheapCount, textIn } from "../support/harness.js";
import { emptyDatabases, sql } from "../support/postgres.js";
import { tempDir } from "../support/temp-dir.js";
import { type Recorded, readBack } from "./read-back.js";

const fixture = (path: string) => fileURLToPath(new URL(`../fixtures/001c796/${path}`, import.meta.url));
const textAt = (path: string) => readFileSync(fixture(path), "utf8");
const emptyDatabase = emptyDatabases();

function copyOf(path: string) {
  const dir = tempDir();
  cpSync(fixture(path), dir, { recursive: true });
  return dir;
}

const copiedFolder = async () => fileStorage({ dir: copyOf("folder/sessions") });

/** Git keeps no inodes or times, so the disk is made to report those that the journal was written against. */
async function folderInPlace() {
  const [dir, fs] = [copyOf("folder/sessions"), nodeFileSystem()];
  const { base } = JSON.parse(textAt("folder/sessions/sessions.json.journal").split("\n")[0]);
  const [id, , modifiedAt] = base.split(":").map(Number);
  const copy = fs.stat(join(dir, "sessions.json"));
  const asWritten = (stat?: FileStat) =>
    stat && stat.id === copy?.id && stat.modifiedAt === copy.modifiedAt ? { ...stat, id, modifiedAt } : stat;
  return fileStorage({ dir, fs: { ...fs, stat: (path) => asWritten(fs.stat(path)) } });
}

async function database() {
  const pool = await emptyDatabase();
  await sql(pool, textAt("postgres/dump.sql"));
  return postgresStorage(pool);
}

describe.each<[string, string, () => Promise<Storage>]>([
  ["a folder in place", "folder", folderInPlace],
  ["a copied folder", "folder", copiedFolder],
  ["a database", "postgres", database],
])("%s of release 001c796", (_, kind, newStorage) => {
  const { now, settings, subjects, read }: Recorded = JSON.parse(textAt(`${kind}/read-back.json`));

  async function opened(more = {}) {
    const [storage, workspace] = [await newStorage(), copyOf(`${kind}/workspace`)];
    const llm = scriptedLlm(({ purpose }) => (purpose === "memory" ? "- Likes trains." : "A later summary."));
    const model = scriptedLlm(() => "Still here.");
    const provider = strictProvider({ contextWindow: 32_000, countTokens: cheapCount, reply: model });
    const warn = vi.fn();
    function start() {
      const options = { ...settings, storage, workspace, llm, tokenCounter: cheapCount, now: testClock(now).now };
      const sessions = createSessionManager({ ...options, ...more, logger: { info() {}, warn } });
      onTestFinished(() => sessions.close());
      return sessions;
    }
    const sessions = start();
    const say = (name: string) => sessions.turn(subjects[name].target, "Still there?", (turn) => turn.step(provider));
    return { sessions, start, say, storage, workspace, warn, sent: model.requests };
  }

  test("reads as that release read it", async () => {
    const { sessions, warn } = await opened();
    // Later releases may add fields, but lists must keep their length and order.
    expect(await readBack(sessions, subjects)).toMatchObject(read);
    expect(warn).not.toHaveBeenCalled();
  });

  test("knows every message that was answered", async () => {
    const { sessions } = await opened();
    const run = vi.fn();
    const repeats = Object.values(subjects).flatMap(({ target, messageIds }) =>
      messageIds.map((messageId) => sessions.turn(target, "Again.", run, { messageId })),
    );
    expect((await Promise.all(repeats)).map(({ kind }) => kind)).toEqual(Array(12).fill("duplicate"));
    expect(run).not.toHaveBeenCalled();
  });

  test("goes on in each conversation, and keeps that across a restart", async () => {
    const { sessions, start, say, sent, warn } = await opened();
    const chats = Object.entries(read.conversations).filter(([name]) => name !== "cron");
    for (const [name, { key, sessionId, context }] of chats) {
      expect(await say(name), name).toMatchObject({ kind: "reply", text: "Still here.", key, sessionId });
      const request = textIn(...sent.slice(-1));
      for (const message of context) expect(request, name).toContain(textOf(message));
    }
    await sessions.close();
    const after = await readBack(start(), subjects);
    for (const [name, { history, pins, checkpoints }] of chats) {
      const later = after.conversations[name];
      expect(later.history.slice(0, history.length), name).toMatchObject(history);
      expect(later, name).toMatchObject({ pins, checkpoints });
      expect(later.context.slice(-2).map(textOf), name).toEqual([
        expect.stringContaining("Still there?"),
        "Still here.",
      ]);
    }
    expect(after.rows.map(({ key }) => key)).toEqual(read.rows.map(({ key }) => key));
    expect(warn).not.toHaveBeenCalled();
  });

  test("adds a run to the cron job's history, and continues the earlier run", async () => {
    const { sessions, say } = await opened();
    const { sessionId } = await say("cron");
    expect(await sessions.cronRuns("digest")).toMatchObject([...read.cronRuns, { sessionId, outcome: "reply" }]);
    const run = { cron: "digest", run: read.cronRuns[0].sessionId };
    await sessions.turn(run, "And then?", (turn) => turn.step(scriptedLlm(() => "Done.")));
    expect(textIn(await sessions.open(run).context())).toBe("Write the digest.\nNoted.\nAnd then?\nDone.");
  });

  test("delivers the queued notice once", async () => {
    const { say, sent } = await opened();
    await say("direct");
    await say("direct");
    expect(sent.map((request) => textIn(request).match(/The invoice was paid/g)?.length)).toEqual([1, 1]);
  });

  test("recalls from a predecessor, and restores a checkpoint with the pins of its time", async () => {
    const session = (await opened()).sessions.open(subjects.trip.target);
    const { hits, checkpoints } = read.conversations.trip;
    expect((await session.recall(hits[0].id)).text).toContain("LX-4417. ขอบคุณ 🙂");
    await session.restore(checkpoints[0].checkpointId);
    const pins = (await session.status()).pins.map(({ text }) => text);
    expect(pins).toEqual(["Never book without asking.", "Budget: 900", "Window seats only."]);
  });

  test("compacts again with the same pins", async () => {
    const session = (await opened()).sessions.open(subjects.trip.target);
    await session.compact();
    expect(await session.status()).toMatchObject({ compactionCount: 3, pins: read.conversations.trip.pins });
  });

  test("adds to the same memory note", async () => {
    const { sessions, say, workspace } = await opened();
    await say("group");
    await sessions.open(subjects.group.target).compact();
    const notes = readdirSync(workspace, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".md"));
    expect(notes.map((name) => readFileSync(join(workspace, name), "utf8"))).toEqual([
      expect.stringMatching(/Likes tea.*Likes trains/s),
    ]);
  });

  test("has walls for resets, unless all kinds are named, and can retract from behind them", async () => {
    const found = async ({ sessions }: Awaited<ReturnType<typeof opened>>) => {
      const all = Object.values(subjects).map(({ target }) => sessions.open(target));
      const hits = await Promise.all(all.map((session) => session.search("archive")));
      return hits.flatMap((its, at) => its.map((hit) => ({ ...hit, session: all[at] })));
    };
    expect(await found(await opened())).toEqual([]);
    const open = await opened({
      config: { ...settings.config, recall: { acrossResets: ["daily", "idle", "manual"] } },
    });
    const hits = (await found(open)).filter(({ role }) => role === "user");
    expect(hits).toMatchObject([{ excerpt: "This goes to the archive." }]);
    await hits[0].session.retract(hits[0].id);
    expect(await found(open)).toEqual([]);
  });

  test("keeps the reset archive through a clean-up", async () => {
    const { sessions, storage } = await opened();
    expect(await sessions.cleanup()).toMatchObject({ removed: [], deletedFiles: [] });
    const archive = (await storage.listLogs()).find(({ name }) => name.includes(".reset."));
    let text = "";
    for await (const lines of storage.readLog(archive?.name ?? "")) text += lines.map((line) => line.text).join();
    expect(text).toContain("This goes to the archive.");
  });
});

test.each([
  ["in place", folderInPlace],
  ["copied", copiedFolder],
])("the journal of a folder %s is seen, and survives its fold", async (_, newStorage) => {
  const changes = (rows: Record<string, { label?: unknown }>) => ({
    added: "agent:main:chat:journalled" in rows,
    removed: !("agent:main:chat:deleted" in rows),
    changed: rows["agent:main:chat:Trip%3A42"].label === "Portugal",
  });
  const [none, all] = [false, true].map((is) => ({ added: is, removed: is, changed: is }));
  expect(changes(JSON.parse(textAt("folder/sessions/sessions.json")))).toEqual(none);
  const storage = await newStorage();
  expect(changes(Object.fromEntries(await storage.listRows()))).toEqual(all);
  await storage.updateRow("agent:main:main", (row) => row && { ...row, label: "Home" });
  await storage.close();
  expect(changes(JSON.parse(readFileSync(storage.locate(), "utf8")))).toEqual(all);
});
