import { appendFileSync, chmodSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { memoryStorage, textOf } from "threadkeep";
import { expect, test } from "vitest";
import { examine } from "../../src/cli/doctor/doctor.js";
import { type Finding, Findings } from "../../src/cli/doctor/findings.js";
import { exchanges } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli, snapshot } from "./support.js";

const keyOf = (id: string) => `agent:main:chat:${id}`;
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const rowsIn = (dir: string) => JSON.parse(read(dir, "sessions.json"));
const transcriptOf = (dir: string, id: string) => join(dir, `${rowsIn(dir)[keyOf(id)].sessionId}.jsonl`);

async function doctor(dir: string, ...more: string[]) {
  const { code, json } = await cli(["doctor", "--store", dir, "--json", ...more]);
  const findings: Finding[] = [...json().config.findings, ...json().stores[0].findings];
  return { code, findings, seen: findings.map(({ kind, status }) => `${kind} ${status}`) };
}

/** Checks that looking changes nothing and that nothing is left after a repair. */
async function heal(dir: string, ...more: string[]) {
  const before = snapshot(dir);
  expect((await doctor(dir, ...more)).code).toBe(1);
  expect(snapshot(dir)).toEqual(before);
  const fixed = await doctor(dir, "--fix", ...more);
  expect(fixed).toMatchObject({ code: 0 });
  expect((await doctor(dir, ...more)).seen.filter((seen) => seen !== "transcript-orphan note")).toEqual([]);
  return fixed;
}

async function contextOf(dir: string, id: string) {
  const { sessions } = agentIn(dir, { logger: {} });
  return sessions
    .open(id)
    .context()
    .finally(() => sessions.close());
}

async function folderOf(...ids: string[]) {
  const dir = tempDir();
  const { sessions, say } = agentIn(dir);
  for (const id of ids) await say(id, `I am ${id}`);
  await sessions.close();
  return dir;
}

test.each([
  ["zero bytes", () => ""],
  ["NULs", (text: string) => "\0".repeat(text.length)],
  ["half a document", (text: string) => text.slice(0, text.length / 2)],
  ["a hole", (text: string) => text.slice(0, 40) + "\0".repeat(600) + text.slice(640)],
  [
    "a hole from a string of one row to a string of the next",
    (text: string) => text.replace(/(?<="sessionId": ").*?"sessionId": "/s, (lost) => "\0".repeat(lost.length)),
  ],
])("store-corruption: doctor --fix sets aside %s and gives each key its current session", async (_, damage) => {
  const dir = tempDir();
  const config = { compaction: { truncateAfterCompaction: true, keepRecentTokens: 200 } };
  const { sessions, say } = agentIn(dir, { config });
  for (const id of ["plain", "Plain", "reset", "long", "deleted", "again"]) await say(id, `I am ${id}`);
  for (const id of ["long", "deleted"]) {
    await sessions.open(id).append(exchanges(6, 200));
    await sessions.open(id).compact();
  }
  await sessions.reset("reset");
  await sessions.delete("deleted");
  await sessions.delete("again");
  await say("again", "A new start");
  await sessions.close();
  const places = () =>
    Object.entries<{ sessionId: string; sessionFile?: string }>(rowsIn(dir))
      .map(([key, row]) => [key, row.sessionId, row.sessionFile])
      .sort();
  const before = places();
  expect(rowsIn(dir)[keyOf("long")].sessionFile).toBeDefined();
  expect((await doctor(dir)).seen).toEqual([]);
  const broken = damage(read(dir, "sessions.json"));
  writeFileSync(join(dir, "sessions.json"), broken);
  await expect(contextOf(dir, "plain")).rejects.toThrow("threadkeep doctor --fix");

  const { findings } = await heal(dir);
  expect(read(findings[0]?.originals?.[0] ?? "")).toBe(broken);
  expect(places()).toEqual(before);
  expect((await doctor(dir)).seen).toEqual([]);
});

test("a rebuild salvages rows, applies the journal, and lists transcripts with no key", async () => {
  const dir = await folderOf("a", "b", "c");
  const rows = rowsIn(dir);
  const [b, c] = ["b", "c"].map((id) => ({ sessionId: rows[keyOf(id)].sessionId }));
  const text = JSON.stringify({ [keyOf("a")]: { ...rows[keyOf("a")], label: "Kept" }, cut: { pre: b, more: 1 } });
  writeFileSync(join(dir, "sessions.json"), text.slice(0, -6));
  const journal = [
    { base: "x" },
    { key: keyOf("b"), was: b, now: { ...b, label: "New" } },
    { key: keyOf("c"), was: c, now: null },
  ];
  writeFileSync(join(dir, "sessions.json.journal"), journal.map((line) => `${JSON.stringify(line)}\n`).join(""));
  writeFileSync(join(dir, "old.jsonl"), '{"type":"session","version":3,"id":"old"}\n');
  const { findings } = await heal(dir);
  expect(Object.keys(rowsIn(dir))).toEqual([keyOf("a"), keyOf("b")]);
  expect(rowsIn(dir)).toMatchObject({ [keyOf("a")]: { label: "Kept" }, [keyOf("b")]: { ...b, label: "New" } });
  expect(findings).toContainEqual(expect.objectContaining({ kind: "transcript-orphan", subject: "old.jsonl" }));
});

test("a damaged journal, bad rows and a missing transcript are mended", async () => {
  const dir = await folderOf("invalid", "unsafe", "missing");
  rmSync(transcriptOf(dir, "missing"));
  const rows = rowsIn(dir);
  Object.assign(rows, { [keyOf("invalid")]: 7, stray: null, other: { sessionId: "../x", label: "Kept" } });
  rows[keyOf("unsafe")].sessionId = "../y";
  writeFileSync(join(dir, "sessions.json"), JSON.stringify(rows));
  writeFileSync(join(dir, "sessions.json.journal"), '{"base":"x"}\n{"key":\n', { mode: 0o600 });
  const { findings } = await heal(dir);
  expect(new Set(findings.map(({ kind }) => kind))).toEqual(
    new Set(["journal-damaged", "row-invalid", "row-lost", "row-unsafe-id", "transcript-missing"]),
  );
  for (const id of ["invalid", "unsafe"])
    expect((await contextOf(dir, id)).messages.map(textOf)).toContain(`I am ${id}`);
  expect(rowsIn(dir).other.label).toBe("Kept");
});

test("a repaired transcript gives the same context, whichever lines were torn or lost", async () => {
  const dir = tempDir();
  const { sessions, say } = agentIn(dir, { config: { compaction: { keepRecentTokens: 300 } } });
  const session = sessions.open("a");
  await session.append(exchanges(5, 100));
  await session.compact();
  await say("a", "One");
  const fork = JSON.parse(
    read(dir, readdirSync(dir).find((name) => name.endsWith(".jsonl")) ?? "")
      .trim()
      .split("\n")
      .at(-1) ?? "",
  ).id;
  await say("a", "A wrong turn");
  await session.branch(fork);
  await say("a", "Two");
  await sessions.close();
  const path = transcriptOf(dir, "a");
  const lines = read(path).trim().split("\n");
  const harm = fc.array(fc.tuple(fc.nat(lines.length - 1), fc.constantFrom(0, 10, 80)), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(harm, async (cuts) => {
      const lengths = new Map(cuts);
      const damaged = `${lines.map((line, index) => line.slice(0, lengths.get(index))).join("\n")}\n{"type":"mess`;
      writeFileSync(path, damaged);
      const before = await contextOf(dir, "a");
      const [finding] = (await heal(dir)).findings;
      expect(await contextOf(dir, "a")).toEqual(before);
      expect(read(finding?.originals?.[0] ?? "")).toBe(damaged);
      rmSync(finding?.originals?.[0] ?? "");
    }),
    { seed: 5, numRuns: 60 },
  );
}, 60_000);

test("a session in a turn is left alone, and its lock is not stale", async () => {
  const dir = await folderOf("a");
  appendFileSync(transcriptOf(dir, "a"), "torn");
  const { sessions, say } = agentIn(dir, { logger: {} });
  await sessions.turn("a", "Busy", async () => {
    expect(await doctor(dir, "--fix")).toMatchObject({ code: 1, seen: ["transcript-damaged in-use"] });
  });
  expect((await doctor(dir, "--fix")).seen).toEqual(["transcript-damaged fixed"]);
  await say("a", "Still here");
  await sessions.close();
  expect((await doctor(dir)).seen).toEqual([]);
});

test("stale locks, old temporary files and open modes go, and the host's files stay", async () => {
  const dir = await folderOf("a");
  const old = [`sessions.json.${"a".repeat(32)}.lock`, "sessions.json.1.x.tmp"];
  const others = ["sessions.json.2.new.tmp", "cron-1.runs.jsonl", "notes.jsonl"];
  for (const name of [...old, ...others]) writeFileSync(join(dir, name), "x", { mode: 0o600 });
  for (const name of old) utimesSync(join(dir, name), 1, 1);
  chmodSync(transcriptOf(dir, "a"), 0o644);
  expect((await cli(["doctor", "--store", dir])).stdout).toMatch(/problem +stale-lock[\s\S]*Add --fix to repair 3/);
  expect((await heal(dir)).seen.sort()).toEqual(["file-mode fixed", "stale-lock fixed", "temp-file fixed"]);
  expect(readdirSync(dir)).toEqual(expect.arrayContaining(others));
});

test.each([
  [
    '{"session":{"maintenance":{"mode":"warn","rotateBytes":1},"parentForkMaxTokens":2}}',
    '{"session":{"maintenance":{"mode":"warn"}}}',
  ],
  [
    "\uFEFF{\r\n  // rotateBytes: 1\r\n  session: {\r\n    parentForkMaxTokens: 2,\r\n    maintenance: {\r\n      'rotateBytes': '1mb', // why\r\n    },\r\n  },\r\n}",
    "\uFEFF{\r\n  // rotateBytes: 1\r\n  session: {\r\n    maintenance: {\r\n      // why\r\n    },\r\n  },\r\n}",
  ],
])("retired keys leave the configuration, and its comments and layout stay: %#", async (before, after) => {
  const path = join(tempDir(), "config.json5");
  writeFileSync(path, before);
  const { findings } = await heal(tempDir(), "--config", path);
  expect(read(path)).toBe(after);
  expect(read(findings[0]?.originals?.[0] ?? "")).toBe(before);
});

test("a storage with no folder is checked and repaired through the port", async () => {
  const storage = memoryStorage();
  const { sessions, say } = agentIn(undefined, { storage });
  await say("a", "Hello");
  await sessions.close();
  await storage.appendLog(`${(await storage.getRow(keyOf("a")))?.sessionId}.jsonl`, ["torn"]);
  const { signal } = new AbortController();
  const fix = () =>
    examine({ storage, folder: undefined, staleMs: 1000, findings: new Findings(true, signal), signal, progress() {} });
  expect((await fix()).findings).toMatchObject([{ kind: "transcript-damaged", status: "fixed" }]);
  expect((await fix()).findings).toEqual([]);
});

test("a compaction whose first kept entry is missing is reported, and mended with the same context", async () => {
  const dir = await folderOf("a");
  const path = transcriptOf(dir, "a");
  const parentId = JSON.parse(read(path).trim().split("\n").at(-1) ?? "").id;
  const compaction = { type: "compaction", id: "c", parentId, summary: "Earlier.", firstKeptEntryId: "gone" };
  appendFileSync(path, `${JSON.stringify({ ...compaction, timestamp: new Date() })}\n`);
  const context = await contextOf(dir, "a");
  expect((await heal(dir)).findings).toMatchObject([{ detail: expect.stringContaining("first kept entry") }]);
  expect(await contextOf(dir, "a")).toEqual(context);
});
