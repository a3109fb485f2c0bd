import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileStorage, type MessageInput } from "threadkeep";
import { describe, expect, test } from "vitest";
import { exchanges, filler, harness, labelsIn, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const truncateAfterCompaction = true;
const recordsOf = (path = "") =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const asLines = (...records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

describe("a successor", () => {
  test("holds the settings, the tail and the summary, and the old file stays", async () => {
    const dir = tempDir();
    const settings = [
      { type: "thinking_level_change", id: "t1", parentId: null, thinkingLevel: "low" },
      { type: "thinking_level_change", id: "t2", parentId: "t1", thinkingLevel: "high" },
    ];
    writeFileSync(join(dir, "old.jsonl"), asLines({ type: "session", version: 3, id: "old" }, ...settings));
    writeFileSync(
      join(dir, "sessions.json"),
      JSON.stringify({ "agent:main:chat:chat": { sessionId: "old", updatedAt: 1, sessionStartedAt: 1, mine: true } }),
    );
    const compaction = { truncateAfterCompaction, keepRecentTokens: 200 };
    const { session, sessions } = harness({ storage: fileStorage({ dir }), compaction });
    await session.append(exchanges(5, 100));
    await session.compact();

    const { transcript, row } = await session.status();
    const [header, ...entries] = recordsOf(transcript);
    expect(basename(transcript ?? "")).toBe(`2026-01-01T12-00-00-000Z_${row?.sessionId}.jsonl`);
    expect(header).toMatchObject({ id: row?.sessionId, parentSession: join(dir, "old.jsonl") });
    expect(entries.map(({ type }) => type)).toEqual(["thinking_level_change", "message", "compaction"]);
    expect(entries[0]).toMatchObject({ id: "t2", parentId: null });
    expect(row).toMatchObject({ compactionCount: 1, sessionStartedAt: 1, mine: true });
    expect(recordsOf(join(dir, "old.jsonl"))).toHaveLength(14);

    const context = await session.context();
    await sessions.close();
    expect(await harness({ storage: fileStorage({ dir }) }).session.context()).toEqual(context);
  });

  test("leaves out a long message that its sender repeated within a minute, and nothing else", async () => {
    const { sessions } = harness({ compaction: { truncateAfterCompaction, keepRecentTokens: 400 } });
    const session = sessions.open({ channel: "slack", group: "g" });
    const long = (label: string, timestamp: number, senderId?: string): MessageInput => ({
      role: "user",
      content: filler(8, label),
      timestamp,
      senderId,
    });
    await session.append([
      ...exchanges(2, 600),
      ...[long("twice", 0, "a"), long("twice", 59_000, "a")],
      ...[long("late", 0, "a"), long("late", 61_000, "a")],
      ...[long("both", 0, "a"), long("both", 1, "b")],
      ...[long("unknown", 0), long("unknown", 1)],
      ...[0, 1].map((timestamp): MessageInput => ({ role: "user", content: "<short> the", timestamp, senderId: "a" })),
      ...[long("open", 0, "a"), long("open", 1, "a")],
    ]);
    await session.compact();
    const pairs = ["late", "both", "unknown", "short", "open"].flatMap((label) => [label, label]);
    expect(labelsIn(await session.context()).filter((label) => !/\d/.test(label))).toEqual(["twice", ...pairs]);
  });

  test("is not made while the summary is provisional", async () => {
    let isDown = true;
    const { session, say, summariser } = harness({
      compaction: { truncateAfterCompaction },
      summarise: () => (isDown ? new Error("down") : "Good."),
    });
    await session.append(exchanges(10, 400));
    const { sessionId } = await session.status();
    expect((await say("Hello")).sessionId).toBe(sessionId);
    isDown = false;
    summariser.requests.length = 0;
    await session.compact();
    expect(labelsIn(...summariser.requests)).toContain("q0");
    expect((await session.status()).sessionId).not.toBe(sessionId);
  });

  test("that comes in the middle of a turn takes the rest of the turn", async () => {
    const { session, say } = harness({ compaction: { truncateAfterCompaction } });
    await session.append(exchanges(10, 400));
    const before = await session.status();
    const { sessionId } = await say("Hello");
    expect(sessionId).not.toBe(before.sessionId);
    expect((await session.history()).at(-1)).toMatchObject({ message: { role: "assistant" } });
  });
});

describe("maxActiveTranscriptBytes", () => {
  async function run(compaction: object) {
    const { session, say, eventsNamed } = harness({
      window: 200_000,
      storage: fileStorage({ dir: tempDir() }),
      compaction,
    });
    let largest = 0;
    for (let turn = 0; turn < 30; turn++) {
      await say(filler(500, turn));
      largest = Math.max(largest, statSync((await session.status()).transcript ?? "").size);
    }
    return { largest, triggers: eventsNamed("after_compaction").map(({ trigger }) => trigger) };
  }

  test("keeps the file near that size with a few compactions", async () => {
    const { largest, triggers } = await run({ truncateAfterCompaction, maxActiveTranscriptBytes: "20kb" });
    expect(largest).toBeLessThan(22 * 1024);
    expect(new Set(triggers)).toEqual(new Set(["size"]));
    expect(triggers.length).toBeLessThan(7);
  });

  test("does nothing without truncateAfterCompaction", async () => {
    expect((await run({ maxActiveTranscriptBytes: "20kb" })).triggers).toEqual([]);
  });
});

describe("checkpoints", () => {
  test.each([false, true])("can be listed, forked and restored (successors: %s)", async (truncateAfterCompaction) => {
    const dir = tempDir();
    const { session, say } = harness({
      storage: fileStorage({ dir }),
      compaction: { truncateAfterCompaction },
      summarise: ["First.", "Second."],
    });
    await session.append(exchanges(2, 20));
    await session.compact();
    const then = await session.context();
    await say(filler(5, "later"));
    await session.compact();
    const checkpoints = await session.checkpoints();
    expect(checkpoints).toMatchObject([{ reason: "manual" }, { reason: "manual" }]);
    const now = await session.status();
    const stored = readFileSync(now.transcript ?? "", "utf8");

    const copy = await session.fork("copy", { checkpoint: checkpoints[0].checkpointId });
    expect((await copy.context()).messages).toEqual(then.messages);
    await session.restore(checkpoints[0].checkpointId);
    expect((await session.context()).messages).toEqual(then.messages);
    expect(readFileSync(now.transcript ?? "", "utf8")).toBe(stored);
    await session.restore(checkpoints[1].checkpointId);
    expect(textIn(await session.context())).toContain("Second.");
    expect(readdirSync(dir).filter((name) => name.includes(".checkpoint."))).toEqual([]);
    await expect(session.restore("nope")).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await expect(session.fork("copy")).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  });

  test("only the last 25 are kept", async () => {
    const { session } = harness();
    for (let round = 0; round < 27; round++) {
      await session.append(exchanges(1, 5));
      await session.compact();
    }
    expect(await session.checkpoints()).toHaveLength(25);
  });

  test("an old checkpoint file is read", async () => {
    const dir = tempDir();
    const sessionFile = join(dir, "old.checkpoint.3f2b8c1e-9d4a-4e7b-a1c2-5f6e7d8c9b0a.jsonl");
    const message = { role: "user", content: "Before the compaction." };
    writeFileSync(
      sessionFile,
      asLines({ type: "session", version: 3, id: "old" }, { type: "message", id: "m", parentId: null, message }),
    );
    const checkpoint = {
      checkpointId: "c",
      preCompaction: { sessionId: "old", sessionFile, leafId: "m" },
      postCompaction: { sessionId: "old" },
    };
    writeFileSync(
      join(dir, "sessions.json"),
      JSON.stringify({
        "agent:main:chat:chat": { sessionId: "old", updatedAt: 1, compactionCheckpoints: [checkpoint] },
      }),
    );
    const { session } = harness({ storage: fileStorage({ dir }) });
    await session.restore("c");
    expect((await session.context()).messages).toEqual([message]);
  });
});
