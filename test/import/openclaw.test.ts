import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createSessionManager, fileStorage, memoryStorage } from "threadkeep";
import { importOpenClaw } from "threadkeep/import";
import { describe, expect, it } from "vitest";
import { cli, snapshot } from "../cli/support.js";
import { tempDir } from "../support/temp-dir.js";
import { canReadOpenClaw, contentsOf, contextsOf, copyOf, databaseIn, failingAt, gist, sentBefore } from "./support.js";

const ANA = "agent:main:telegram:direct:42";
const ana = { channel: "telegram", peer: "42" };

function open(state: string) {
  const { DatabaseSync } = createRequire(import.meta.url)("node:sqlite");
  const database = new DatabaseSync(databaseIn(state));
  const id = database.prepare("SELECT current_session_id AS id FROM session_nodes WHERE session_key = ?").get(ANA).id;
  const add = (seq: number, message: object, session = id) => {
    const event = { type: "message", id: `new${seq}`, timestamp: "2027-01-03T00:00:00.000Z", message };
    const insert = "INSERT INTO transcript_events (session_id, seq, event_json, created_at) VALUES (?, ?, ?, 0)";
    database.prepare(insert).run(session, seq, JSON.stringify(event));
  };
  return { database, id, add };
}

describe.skipIf(!canReadOpenClaw)("importing OpenClaw", () => {
  it("sends the model what OpenClaw would, also a year later, and leaves the source alone", async () => {
    const [state, storage] = [copyOf("openclaw"), memoryStorage()];
    const before = snapshot(state);
    const progress: unknown[] = [];
    const report = await importOpenClaw(state, storage, { onProgress: (step) => progress.push(step) });
    expect(report).toMatchObject({
      imported: 4,
      skipped: [{ subject: "agent:main:telegram:direct:9", reason: "left-out" }],
    });
    expect(progress).toEqual([1, 2, 3, 4].map((done) => ({ done, total: 4 })));
    expect(snapshot(state)).toEqual(before);
    expect(await storage.getRow(ANA)).toMatchObject({ label: "Ana", deliveryContext: { to: "telegram:42" } });
    const { logs } = await contentsOf(storage);
    expect(Object.entries(logs).find(([name]) => name.includes(".reset."))?.[1][1]).toContain("Before the rollover");

    const targets = {
      "agent:main:main": { main: true },
      [ANA]: ana,
      "agent:main:telegram:direct:7": { channel: "telegram", peer: "7" },
      "agent:main:slack:channel:c1": { channel: "slack", channelId: "C1" },
    } as const;
    for (const [key, target] of Object.entries(targets))
      expect(gist(await sentBefore(storage, target))).toEqual(gist(contextsOf("openclaw")[key] ?? []));
    const goneOn = await contentsOf(storage);
    expect(await importOpenClaw(state, storage)).toMatchObject({ imported: 0, unchanged: 4 });
    expect(await contentsOf(storage)).toEqual(goneOn);
  });

  it("obeys a daily reset that was asked for, and does not undo it", async () => {
    const [state, storage] = [copyOf("openclaw"), memoryStorage()];
    await importOpenClaw(state, storage);
    expect(await sentBefore(storage, ana, { config: { session: { reset: { mode: "daily" } } } })).toEqual([]);
    expect((await importOpenClaw(state, storage)).skipped).toContainEqual(
      expect.objectContaining({ subject: ANA, reason: "conflict" }),
    );
  });

  it("finishes after an end at any write", async () => {
    const [state, whole] = [copyOf("openclaw"), memoryStorage()];
    await importOpenClaw(state, whole);
    for (let nth = 1; nth <= 9; nth++) {
      const storage = memoryStorage();
      await expect(importOpenClaw(state, failingAt(storage, nth))).rejects.toThrow("Killed.");
      await importOpenClaw(state, storage);
      expect(await contentsOf(storage)).toEqual(await contentsOf(whole));
    }
  });

  it("brings what is only in the write-ahead log, and hides what OpenClaw hides", async () => {
    const [state, storage] = [copyOf("openclaw"), memoryStorage()];
    await importOpenClaw(state, storage);
    const { database, add } = open(state);
    add(100, { role: "user", content: "Later\u2028on" });
    add(101, { role: "user", content: "Hidden", excludeFromContext: true });
    add(102, { role: "assistant", content: [{ type: "text", text: "Yes." }], stopReason: "stop" });
    expect(existsSync(`${databaseIn(state)}-shm`)).toBe(true);
    const before = snapshot(state);
    expect(await importOpenClaw(state, storage)).toMatchObject({ imported: 1, unchanged: 3 });
    expect(snapshot(state)).toEqual(before);
    expect((await sentBefore(storage, ana)).slice(-2)).toMatchObject([
      { content: "Later\u2028on" },
      { role: "assistant" },
    ]);

    add(103, { role: "user", content: "On both sides" });
    const goneOn = await contentsOf(storage);
    expect((await importOpenClaw(state, storage)).skipped[0]).toMatchObject({ subject: ANA, reason: "conflict" });
    expect(await contentsOf(storage)).toEqual(goneOn);
    database.close();
  });

  it.each([false, true])("follows a key into a new session unless it has gone on here (%s)", async (hasGoneOn) => {
    const [state, storage] = [copyOf("openclaw"), memoryStorage()];
    await importOpenClaw(state, storage);
    if (hasGoneOn) await sentBefore(storage, ana);
    const { database, id, add } = open(state);
    database
      .prepare("INSERT INTO session_windows (session_id, session_key, created_at, updated_at) VALUES ('next', ?, 0, 0)")
      .run(ANA);
    database.prepare("UPDATE session_nodes SET current_session_id = 'next' WHERE session_key = ?").run(ANA);
    add(0, { role: "user", content: "Afresh" }, "next");
    database.close();
    await importOpenClaw(state, storage);
    expect((await storage.getRow(ANA))?.sessionId).toBe(hasGoneOn ? id : "next");
    const names = (await storage.listLogs()).map(({ name }) => name).filter((name) => name.startsWith(id));
    expect(names).toEqual([hasGoneOn ? `${id}.jsonl` : expect.stringContaining(".reset.")]);
  });

  it.each([true, false])("lets retract reach every earlier session (the latest has begun: %s)", async (hasBegun) => {
    const [state, storage] = [copyOf("openclaw"), memoryStorage()];
    const { database, add } = open(state);
    const begin = "INSERT INTO session_windows (session_id, session_key, created_at, updated_at) VALUES (?, ?, ?, 0)";
    for (const [index, id] of ["one", "two", "three"].entries()) {
      database.prepare(begin).run(id, ANA, 4e12 + index);
      if (id !== "three" || hasBegun) add(200 + index, { role: "user", content: id }, id);
    }
    database.prepare("UPDATE session_nodes SET current_session_id = 'three' WHERE session_key = ?").run(ANA);
    database.close();
    await importOpenClaw(state, storage);
    const sessions = createSessionManager({ storage, model: { id: "a/b", contextWindow: 200_000 }, llm: "offline" });
    const session = sessions.open(ana);
    for (const id of ["new201", "new200"]) {
      await session.retract(id);
      expect((await session.history()).at(-1)).toMatchObject({ data: { ids: [id] } });
    }
    await sessions.close();
    expect(await importOpenClaw(state, storage)).toMatchObject({ imported: 0, unchanged: 4 });
  });

  it.each([rmSync, (file: string) => truncateSync(file, 300)])(
    "names what is damaged, and brings the rest",
    async (damage) => {
      const [state, storage] = [copyOf("openclaw"), memoryStorage()];
      const cold = join(state, "agents/main/sessions/cold");
      damage(join(cold, readdirSync(cold)[0] ?? ""));
      const { database } = open(state);
      database.exec("UPDATE transcript_events SET event_zstd = x'00' WHERE seq = 4 AND event_zstd IS NOT NULL");
      database.close();
      const { imported, skipped } = await importOpenClaw(state, storage);
      expect(imported).toBe(3);
      expect(skipped).toContainEqual({
        subject: ANA,
        reason: "invalid",
        message: expect.stringContaining("damaged: 5."),
      });
      expect(skipped).toContainEqual(
        expect.objectContaining({ subject: "agent:main:telegram:direct:7", reason: "invalid" }),
      );
    },
  );

  it("refuses a database that is cut short", async () => {
    const state = copyOf("openclaw");
    truncateSync(databaseIn(state), 200_000);
    await expect(importOpenClaw(state, memoryStorage())).rejects.toMatchObject({ code: "STORE_CORRUPT" });
  });

  it("runs from the command line, and leaves a store that the doctor passes", async () => {
    const [state, to] = [copyOf("openclaw"), join(tempDir(), "{agentId}")];
    expect((await cli(["import", state, to])).stderr).toContain("Other agents were not imported: work.");
    const run = await cli(["import", state, to, "--all-agents", "--json"]);
    expect(run.code).toBe(0);
    expect(run.json().stores).toMatchObject([{ unchanged: 4 }, { agentId: "work", imported: 1 }]);
    const { stores } = (await cli(["doctor", "--store", to, "--all-agents", "--json"])).json();
    expect(stores).toMatchObject([{ findings: [] }, { findings: [] }]);
  });
});

describe.skipIf(canReadOpenClaw)("on Node 20", () => {
  it("says which Node the import needs", async () => {
    const run = await cli(["import", copyOf("openclaw"), tempDir()]);
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("needs Node 22.15 or later") });
  });

  const peers = process.env.THREADKEEP_PEERS;
  it.skipIf(!peers)("passes this file on the peers' Node", () => {
    const args = ["node_modules/vitest/vitest.mjs", "run", "test/import/openclaw.test.ts"];
    const run = spawnSync(join(peers ?? "", "node/bin/node"), args, { encoding: "utf8" });
    expect(run.status, run.stdout + run.stderr).toBe(0);
  });
});

describe("a folder of current OpenClaw", () => {
  it("is never the destination", async () => {
    const state = copyOf("openclaw");
    const inside = fileStorage({ dir: join(state, "agents/work/sessions") });
    await expect(importOpenClaw(state, inside)).rejects.toThrow("inside the source");
    await expect(importOpenClaw(databaseIn(state), inside)).rejects.toThrow("inside the source");
  });

  it("is named by doctor and status, however it is selected", async () => {
    const state = copyOf("openclaw");
    const before = snapshot(state);
    const env = { OPENCLAW_STATE_DIR: state };
    const advice = `threadkeep import ${state} `;
    const places = [state, join(state, "agents/main/sessions")].map((place) => ["--store", place]);
    for (const flags of [[], ["--all-agents"], ["--agent", "work"], ...places]) {
      const run = await cli(["doctor", "--fix", ...flags], { env });
      expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining(advice) });
      expect((await cli(["status", ...flags], { env })).stderr).toContain(advice);
    }
    expect(snapshot(state)).toEqual(before);
  });

  it("is not mistaken for an earlier one, whose database has no sessions", async () => {
    const state = copyOf("openclaw");
    writeFileSync(databaseIn(state), "SQLite format 3\0CREATE TABLE auth_profile_store");
    expect((await cli(["status"], { env: { OPENCLAW_STATE_DIR: state } })).stderr).toBe("");
  });
});
