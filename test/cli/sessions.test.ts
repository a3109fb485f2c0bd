import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli, snapshot } from "./support.js";

const DAY = 86_400_000;

function storeWith(rows: Record<string, object>, dir = tempDir()) {
  mkdirSync(dir, { recursive: true });
  const filled = Object.entries(rows).map(([key, row], index) => {
    writeFileSync(join(dir, `s${index}.jsonl`), `{"type":"session","version":3,"id":"s${index}"}\n`);
    return [key, { sessionId: `s${index}`, updatedAt: Date.now() - index * 3_600_000, ...row }];
  });
  writeFileSync(join(dir, "sessions.json"), JSON.stringify(Object.fromEntries(filled)));
  return dir;
}

function configFile(config: object, path = join(tempDir(), "config.json")) {
  writeFileSync(path, JSON.stringify(config));
  return path;
}

const keysIn = async (dir: string) =>
  (await cli(["sessions", "--store", dir, "--json"])).json().sessions.map(({ key }: { key: string }) => key);

describe("sessions and status", () => {
  const rows = {
    "agent:main:chat:42": { totalTokens: 500, contextTokens: 1000, thinkingLevel: "high", skillsSnapshot: {} },
    "agent:main:telegram:group:7": {},
    "cron:nightly": {},
    "agent:main:subagent:x": {},
    global: {},
  };

  it("finds each agent once where {agentId} is part of a folder's name", async () => {
    const parent = tempDir();
    for (const name of ["work.live", "work.copy"]) storeWith({ a: {} }, join(parent, name));
    const run = await cli(["sessions", "--all-agents", "--store", join(parent, "{agentId}.live"), "--json"]);
    expect(run.json()).toMatchObject({ totalCount: 1, stores: [{ agentId: "work" }] });
  });

  it("lists rows newest first, with their kind and toggles", async () => {
    const dir = storeWith(rows);
    const { sessions, ...about } = (await cli(["sessions", "--store", dir, "--json"])).json();
    const path = join(dir, "sessions.json");
    expect(about).toEqual({ path, count: 5, totalCount: 5, limitApplied: 100, hasMore: false, activeMinutes: null });
    expect(sessions.map(({ kind }: { kind: string }) => kind).join()).toBe("direct,group,cron,spawn-child,global");
    expect(sessions[0]).toMatchObject({ agentId: "main", totalTokensFresh: true, thinkingLevel: "high" });
    expect(sessions[0].skillsSnapshot).toBeUndefined();
    expect(sessions[1]).toMatchObject({ totalTokens: null, totalTokensFresh: false });
    expect((await cli(["sessions", "--store", path])).stdout).toContain("500 / 1,000 (50%)");
  });

  it("narrows to one owner, and counts only theirs", async () => {
    const dir = storeWith({
      a: { owner: "bob" },
      b: { owner: "ann" },
      c: { owner: "ann" },
      d: { owner: "ann" },
      e: {},
    });
    const list = async (...args: string[]) =>
      (await cli(["sessions", "--store", dir, "--json", "--owner", "ann", "--limit", "1", ...args])).json();
    expect(await list()).toMatchObject({ totalCount: 3, hasMore: true, sessions: [{ key: "b" }] });
    expect(await list("--active", "150")).toMatchObject({ totalCount: 2, sessions: [{ key: "b" }] });
    expect((await cli(["sessions", "cleanup", "--store", dir, "--owner", "ann"])).stderr).toContain("does not narrow");
  });

  it("narrows by activity, then by the limit", async () => {
    const run = await cli(["sessions", "--store", storeWith(rows), "--json", "--active", "90", "--limit", "1"]);
    expect(run.json()).toMatchObject({ count: 1, totalCount: 2, hasMore: true, activeMinutes: 90 });
  });

  it("finds every agent in the state folder, or where session.store says", async () => {
    const state = tempDir();
    const env = { OPENCLAW_STATE_DIR: state, HOME: state };
    storeWith({ a: {} }, join(state, "agents/main/sessions"));
    storeWith({ b: {} }, join(state, "agents/work/sessions"));
    storeWith({ c: {} }, join(state, "of-ops"));
    const all = async () => (await cli(["sessions", "--all-agents", "--json"], { env })).json();
    expect(await all()).toMatchObject({ path: null, count: 2, stores: [{ agentId: "main" }, { agentId: "work" }] });
    configFile({ gateway: {}, session: { store: "~/of-{agentId}/sessions.json" } }, join(state, "openclaw.json"));
    expect((await all()).sessions).toMatchObject([{ key: "c", agentId: "ops" }]);
    expect((await cli(["status", "--agent", "Ops"], { env })).stdout).toContain(join(state, "of-ops/sessions.json"));
  });

  it("shows control and bidi characters in keys, and does not send them", async () => {
    const key = "a\u001b[2J\u202e\u009b\nb";
    const dir = storeWith({ [key]: {} });
    expect((await cli(["sessions", "--store", dir])).stdout).toContain("a\\u001b[2J\\u202e\\u009b\\nb");
    const run = await cli(["sessions", "--store", dir, "--json"]);
    expect(run.stdout).not.toMatch(/[\u202e\u009b]/);
    expect(run.json().sessions[0].key).toBe(key);
  });

  it("creates and changes nothing when it reads, even with a journal left behind", async () => {
    const dir = storeWith(rows);
    const { sessions, say } = agentIn(dir);
    await say("new", "Hello");
    await sessions.close();
    writeFileSync(
      join(dir, "sessions.json.journal"),
      '{"base":"missing"}\n{"key":"late","was":null,"now":{"sessionId":"z"}}\n',
    );
    const before = snapshot(dir);
    for (const args of [["status"], ["status", "new"], ["sessions"], ["history", "new"], ["export", "new"]])
      expect(await cli([...args, "--store", dir])).toMatchObject({ code: 0, stderr: "" });
    expect(snapshot(dir)).toEqual(before);
    const HOME = tempDir();
    expect((await cli(["status"], { env: { HOME } })).stdout).toContain(".openclaw/agents/main/sessions/sessions.json");
    expect(readdirSync(HOME)).toEqual([]);
  });
});

describe("errors", () => {
  it.each([
    "sesions",
    "sessions --limit 0",
    "sessions --active soon",
    "sessions --agent ../x",
    "sessions --agent a --all-agents",
    "sessions cleanup --agent a --all-agents",
    "sessions cleanup --active 5",
    "sessions --store=",
    "history",
    "export a --format pdf",
    "compact a --model m",
    "copy a b --all-agents",
  ])("exits with 2 for: %s", async (line) => {
    expect(await cli(line.split(" "))).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/\w/) });
  });

  it("gives a coded error on one line", async () => {
    const dir = tempDir();
    writeFileSync(join(dir, "sessions.json"), "{ broken");
    const run = await cli(["sessions", "--store", dir]);
    expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/^threadkeep: STORE_CORRUPT: .*\n$/) });
    expect((await cli(["sessions", "--store", join(dir, "typo")])).stderr).toContain("There is no folder");
  });

  it("suggests the keys near a misspelt one, and does not choose between two", async () => {
    const dir = storeWith({ "agent:main:chat:billing": {}, "agent:main:chat:7": {}, "cron:7": {} });
    for (const name of ["biling", "agent:main:chat:biling"])
      expect((await cli(["history", name, "--store", dir])).stderr).toContain("mean agent:main:chat:billing?");
    expect((await cli(["history", "7", "--store", dir])).stderr).toContain("2 keys end in");
  });

  it.each([
    "--stor=postgres://me:hunter2@127.0.0.1/db",
    "postgres://me@127.0.0.1/db?password=hunter2",
    "--store=postgres://me:hunter2/#?@127.0.0.1/db",
  ])("does not repeat the password in %s", async (argument) => {
    const { code, stderr } = await cli([argument.startsWith("-") ? "sessions" : "help", argument]);
    expect(code).toBe(2);
    expect(stderr).not.toContain("hunter2");
  });
});

describe("sessions cleanup", () => {
  const old = { updatedAt: Date.now() - 90 * DAY };
  const rows = { "hook:old": old, "hook:kept": old, "agent:main:chat:1": old };

  it("reports in a dry run and in mode warn, and acts with --enforce", async () => {
    const dir = storeWith(rows);
    const config = configFile({ session: { maintenance: { mode: "warn" } } });
    const cleanup = (...args: string[]) => cli(["sessions", "cleanup", "--store", dir, "--config", config, ...args]);
    expect((await cleanup("--dry-run", "--enforce", "--json")).json()).toMatchObject({ dryRun: true, pruned: 2 });
    expect((await cleanup()).stdout).toContain("Add --enforce");
    expect((await cleanup("--enforce", "--active-key", "hook:kpet")).code).toBe(1);
    expect(await keysIn(dir)).toHaveLength(3);
    const run = await cleanup("--enforce", "--active-key", "hook:kept", "--json");
    expect(run.json()).toMatchObject({ agentId: "main", applied: true, appliedCount: 2, diskBudget: null });
    expect((await keysIn(dir)).sort()).toEqual(["agent:main:chat:1", "hook:kept"]);
  });

  it("wraps the reports of several agents, and passes the fixes on", async () => {
    const state = tempDir();
    storeWith({ "agent:a:chat:1": { sessionId: "gone" } }, join(state, "agents/a/sessions"));
    storeWith({ "agent:b:telegram:direct:1": {} }, join(state, "agents/b/sessions"));
    configFile({ session: { dmScope: "main" } }, join(state, "openclaw.json"));
    const args = "sessions cleanup --all-agents --fix-missing --fix-dm-scope --json".split(" ");
    const report = (await cli(args, { env: { OPENCLAW_STATE_DIR: state } })).json();
    expect(report).toMatchObject({ allAgents: true, dryRun: false, stores: [{ missing: 1 }, { dmScopeRetired: 1 }] });
  });
});

describe("agents delete", () => {
  it("archives every session of the agent", async () => {
    const dir = storeWith({ "agent:work:chat:1": {}, "agent:work:slack:dm:2": {}, "cron:job": {} });
    expect((await cli(["agents", "delete", "work", "--store", dir, "--dry-run"])).stdout).toContain("Would archive 3");
    expect((await cli(["agents", "delete", "wrok", "--store", dir])).stderr).toContain("Its agents are: work");
    expect((await cli(["agents", "delete", "work", "--store", dir])).stdout).toContain("Archived 3 sessions");
    expect(await keysIn(dir)).toEqual([]);
    expect(readdirSync(dir).filter((name) => name.includes(".jsonl.deleted."))).toHaveLength(3);
  });

  it("says nothing on stderr when it archives many sessions", async () => {
    const dir = storeWith(Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`agent:main:chat:${at}`, {}])));
    const args = ["--import", "tsx", "src/cli/bin.ts", "agents", "delete", "main", "--store", dir];
    const run = await promisify(execFile)(process.execPath, args, { env: { OPENCLAW_STATE_DIR: tempDir() } });
    expect(run).toEqual({ stdout: expect.stringContaining("Archived 30 sessions"), stderr: "" });
  });

  it("removes both rows of a key that is stored in two spellings", async () => {
    const dir = storeWith({ "cron:job": {}, "agent:main:cron:job": {} });
    await cli(["agents", "delete", "main", "--store", dir]);
    expect(await keysIn(dir)).toEqual([]);
  });

  it("archives a job's transcript with its run, and not one that another agent's row has", async () => {
    const dir = storeWith({
      "agent:work:cron:job": {},
      "agent:work:cron:job:run:s0": { sessionId: "s0" },
      "agent:work:chat:1": {},
      "agent:main:chat:1": { sessionId: "s2" },
    });
    const config = configFile({ session: { writeLock: { acquireTimeoutMs: 1 } } });
    expect((await cli(["agents", "delete", "work", "--store", dir, "--config", config])).code).toBe(0);
    expect(await keysIn(dir)).toEqual(["agent:main:chat:1"]);
    expect(readdirSync(dir).filter((name) => name.includes(".deleted."))).toEqual([expect.stringMatching(/^s0\./)]);
  });

  it("leaves what may be another agent's in a shared folder", async () => {
    const dir = storeWith({ "agent:work:chat:1": {}, "agent:main:chat:1": {}, "cron:job": {} });
    await cli(["agents", "delete", "work", "--store", dir]);
    expect(await keysIn(dir)).toEqual(["agent:main:chat:1", "cron:job"]);
  });
});

describe("copy", () => {
  it("copies, can be repeated, and replaces a session that differs only when told to", async () => {
    const [from, to] = [storeWith({ a: {}, b: {} }), join(tempDir(), "new")];
    expect((await cli(["copy", from, to, "--json"])).json()).toMatchObject({ copied: ["a", "b"], skipped: [] });
    expect((await cli(["copy", from, to])).stdout).toContain("2 there already");
    storeWith({ a: { label: "changed" } }, from);
    expect(await cli(["copy", from, to])).toMatchObject({ code: 1, stderr: expect.stringContaining("--overwrite") });
    expect((await cli(["copy", from, to, "--overwrite", "--json"])).json().copied).toEqual(["a"]);
  });

  it("does not take a mistyped database URL for a folder", async () => {
    const run = await cli(["copy", storeWith({ a: {} }), "postgress://app:secret@db/app"]);
    expect(run).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("postgres://") });
    expect(run.stderr).not.toContain("secret");
  });

  it("refuses a missing source, and the same folder under another name", async () => {
    const [dir, other] = [storeWith({ a: {} }), join(tempDir(), "other")];
    expect((await cli(["copy", join(dir, "typo"), other])).code).toBe(1);
    expect(existsSync(other)).toBe(false);
    symlinkSync(dir, other);
    expect((await cli(["copy", dir, other])).code).toBe(2);
  });
});

describe("beside a running manager", () => {
  it("reads an open turn, and neither removes nor copies its session", async () => {
    const dir = tempDir();
    const { sessions } = agentIn(dir, { now: () => Date.now() - 90 * DAY });
    const turn = await sessions.begin({ hook: "busy" }, "Still going");
    const on = ["--config", configFile({ session: { store: dir, writeLock: { acquireTimeoutMs: 50 } } })];
    expect((await cli(["history", "hook:busy", ...on])).stdout).toContain("Still going");
    expect((await cli(["sessions", "cleanup", "--json", ...on])).json().inUse).toEqual(["hook:busy"]);
    expect((await cli(["copy", dir, tempDir(), "--json", ...on])).json().skipped).toMatchObject([{ reason: "busy" }]);
    await sessions.open("idle").append({ role: "user", content: "Hello" });
    const run = await cli(["agents", "delete", "main", "--json", ...on]);
    expect(run.json()).toMatchObject({ deleted: ["agent:main:chat:idle"], failed: [{ code: "SESSION_BUSY" }] });
    expect(run.code).toBe(1);
    await turn.session.append({ role: "assistant", content: "Done" });
    expect((await turn.end()).text).toBe("Done");
    await sessions.close();
    expect(await keysIn(dir)).toEqual(["hook:busy"]);
  });
});
