import { existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { MemoryFlushRequest } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { exchanges, filler, image, labelsIn, textIn, toolRound } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { DAY, memoryHarness, type Options } from "./support.js";

/** In a window of 8,000: past the flush's threshold of 5,600, and short of the compaction's 6,000. */
const NEAR = exchanges(10, 278);

describe("when it runs", () => {
  test("cycle-accounting: four cycles have four flushes, however long the notes", async () => {
    const { say, flushes, eventsNamed, session } = memoryHarness({ notes: () => filler(900) });
    while (eventsNamed("after_compaction").length < 4) await say(filler(500));
    expect(flushes.map(({ outcome }) => outcome)).toEqual(["done", "done", "done", "done"]);
    expect((await session.status()).row).toMatchObject({ compactionCount: 4, memoryFlushCompactionCount: 3 });
  });

  test("housekeeping-leak: a question is answered once, and nothing of the flush is stored or delivered", async () => {
    const { say, session, sent, saved, eventsNamed } = memoryHarness();
    await session.append(NEAR);
    expect(await say("What time is it?")).toMatchObject({ kind: "reply", text: "OK." });
    expect(saved()).toBe("- Likes tea.\n");
    expect(sent).toHaveLength(1);
    expect(eventsNamed("before_compaction")).toEqual([]);
    expect(await session.history()).toHaveLength(NEAR.length + 2);
  });

  test("skipped-flush: a jump to overflow flushes a view that fits, then compacts", async () => {
    const { say, session, summariser, strict, asked } = memoryHarness();
    await session.append([...exchanges(20, 500), { role: "user", content: [image(100)] }, ...toolRound(filler(900))]);
    await say("Go on.");
    expect(summariser.requests.slice(0, 2).map(({ purpose }) => purpose)).toEqual(["memory", "summary"]);
    expect(strict.stats).toEqual({ accepted: 1, invalid: 0, refusedForSize: 0 });
    expect(labelsIn(...asked)).toHaveLength(41);
  });

  test("two managers that compact at once flush once", async () => {
    const one = memoryHarness();
    const two = memoryHarness({ storage: one.storage });
    await one.session.append(NEAR);
    await Promise.all([one.session.compact(), two.session.compact()]);
    expect([...one.asked, ...two.asked]).toHaveLength(1);
  });

  test("a compaction that lands while a turn waits for the disk leaves the next cycle its flush", async () => {
    const { say, session, storage, flushes, compact } = memoryHarness();
    await session.append(NEAR);
    vi.spyOn(storage, "syncLog").mockImplementationOnce(async () => {
      await setImmediate();
      await session.compact();
    });
    await say("Still there?");
    expect((await session.status()).row).toMatchObject({ compactionCount: 1, memoryFlushCompactionCount: 0 });
    await compact();
    expect(flushes).toHaveLength(2);
  });

  test("fixed-reserve: one word in a small window sets off no flush", async () => {
    const { say, flushes } = memoryHarness({ window: 4000, flush: { softThresholdTokens: 4000 } });
    await say("Hi");
    expect(flushes).toEqual([]);
  });

  test.each<[string, Options]>([
    ["disabled", { flush: { enabled: false } }],
    ["workspace-access", { flush: { workspaceAccess: "ro" } }],
    ["workspace-access", { flush: { workspaceAccess: "none" }, memoryFlush: () => {} }],
    ["host-owned", { memoryFlush: false }],
    ["no-workspace", { workspace: undefined, flush: { prompt: "Take notes." } }],
    ["no-room", { flush: { prompt: filler(9000) } }],
  ])("skipped-flush: %s is reported once", async (reason, options) => {
    const { say, session, flushes, workspace } = memoryHarness(options);
    await session.append(NEAR);
    await say("Hi");
    expect((await session.compact()).compacted).toBe(true);
    expect(flushes).toEqual([{ key: session.key, outcome: "skipped", reason }]);
    expect(readdirSync(workspace)).toEqual([]);
  });

  test("a host with no workspace and no callback hears nothing", async () => {
    const { compact, flushes } = memoryHarness({ workspace: undefined });
    expect((await compact()).compacted).toBe(true);
    expect(flushes).toEqual([]);
  });
});

describe("settings", () => {
  test.each([
    [undefined, 0],
    [2500, 1],
  ])("softThresholdTokens %s gives %i flushes at 4,000 tokens", async (softThresholdTokens, count) => {
    const { say, session, flushes } = memoryHarness({ flush: { softThresholdTokens } });
    await session.append(exchanges(4, 490));
    await say("Hi");
    expect(flushes).toHaveLength(count);
  });

  test("model gets a view that fits its own window", async () => {
    const config = { models: { "test/small": { contextWindow: 2000 } } };
    const { session, asked, strict } = memoryHarness({ flush: { model: "small" }, config, notesWindow: 2000 });
    await session.append(exchanges(60, 40));
    await session.compact();
    expect(asked).toMatchObject([{ model: "test/small" }]);
    expect(strict.stats.refusedForSize).toBe(0);
  });

  test("model has no fallback", async () => {
    const { compact, asked } = memoryHarness({
      model: { id: "test/model", contextWindow: 8000, fallbacks: ["test/spare"] },
      flush: { model: "test/notes" },
      notes: () => Object.assign(new Error("rate limit"), { status: 429 }),
    });
    await compact();
    expect(asked.map(({ model }) => model)).toEqual(["test/notes"]);
  });

  test("prompt ends the request, and systemPrompt follows the session's own", async () => {
    const { say, compact, asked } = memoryHarness({ flush: { prompt: "List facts.", systemPrompt: "Be brief." } });
    await say("Hi", { system: "You are a butler." });
    await compact();
    expect(asked[0].system).toBe("You are a butler.\n\nBe brief.");
    expect(textIn(...asked)).toMatch(/\nList facts\.$/);
  });

  test("the default prompts mention NO_REPLY", async () => {
    const { compact, asked } = memoryHarness();
    await compact();
    expect(asked[0].system).toContain("NO_REPLY");
    expect(textIn(...asked)).toContain("NO_REPLY");
  });
});

describe("the notes", () => {
  test("memory-overwrite: they follow what is there, on a fresh line", async () => {
    const { compact, path, saved } = memoryHarness({ notes: ["- One.\nNO_REPLY", "- Two."] });
    mkdirSync(dirname(path));
    writeFileSync(path, "# Mine");
    await compact();
    await compact();
    expect(saved()).toBe("# Mine\n- One.\n- Two.\n");
  });

  test("each other session has a private folder of its own", async () => {
    const { compact, sessions, flushes, workspace } = memoryHarness();
    for (const id of ["../a", "b"]) await compact(sessions.open(id));
    const paths = new Set(flushes.map((event) => ("path" in event && event.path) || ""));
    expect(paths.size).toBe(2);
    for (const path of paths) {
      expect(relative(workspace, path)).toMatch(/^memory\/[\da-f]{16}\/2026-01-01\.md$/);
      expect(statSync(path).mode & 0o777).toBe(0o600);
    }
  });

  test.each([
    ["NO_REPLY", "done"],
    [" ", "done"],
    [{ ...textAnswer("- Half"), stopReason: "error" as const }, "failed"],
    [new Error("down"), "failed"],
  ])("the answer %j writes nothing, and the compaction goes on", async (answer, outcome) => {
    const { compact, flushes, path } = memoryHarness({ notes: [answer] });
    expect((await compact()).compacted).toBe(true);
    expect(flushes).toMatchObject([{ outcome }]);
    expect(existsSync(path)).toBe(false);
  });

  test.each(["folder", "file"])("a linked %s does not lead them out of the workspace", async (linked) => {
    const { compact, flushes, path, sessions } = memoryHarness();
    const outside = tempDir();
    if (linked === "file") mkdirSync(dirname(path));
    symlinkSync(...((linked === "file" ? [join(outside, DAY), path] : [outside, dirname(path)]) as [string, string]));
    await compact(linked === "file" ? undefined : sessions.open("other"));
    expect(flushes).toMatchObject([{ outcome: "failed", error: { code: "STORAGE_FAILED" } }]);
    expect(readdirSync(outside)).toEqual([]);
  });

  test("a refusal for size is followed by a smaller request", async () => {
    const { session, saved, strict } = memoryHarness({ notesWindow: 5500 });
    await session.append(NEAR);
    await session.compact();
    expect(strict.stats.refusedForSize).toBe(1);
    expect(saved()).toBe("- Likes tea.\n");
  });

  test("offline, they are extracted", async () => {
    const { say, compact, saved } = memoryHarness({ llm: "offline" });
    await say("Always answer in French.");
    await compact();
    expect(saved()).toContain("Always answer in French.");
  });
});

describe("a host's callback", () => {
  test("takes the default's place, and gets what an agent needs", async () => {
    const given: MemoryFlushRequest[] = [];
    const { compact, saved, asked, path, session } = memoryHarness({
      memoryFlush: (request) => given.push(request) && request.append("- From the host."),
    });
    await compact();
    expect(given).toMatchObject([{ key: session.key, model: "test/model", path, file: `memory/${DAY}` }]);
    expect(labelsIn(...given)).toEqual(["q0", "a0", "q1", "a1"]);
    expect(textIn(...given).endsWith(given[0].prompt)).toBe(true);
    expect(saved()).toBe("- From the host.\n");
    expect(asked).toEqual([]);
  });

  test("is given up on at the deadline", async () => {
    const { compact, flushes } = memoryHarness({
      memoryFlush: () => new Promise(() => {}),
      compaction: { timeoutSeconds: 1 },
    });
    expect((await compact()).compacted).toBe(true);
    expect(flushes).toMatchObject([{ outcome: "failed", error: { name: "TimeoutError" } }]);
  });

  test("lets the caller's abort through", async () => {
    const controller = new AbortController();
    const { session, flushes } = memoryHarness({ memoryFlush: () => controller.abort("stop") });
    await session.append(NEAR);
    await expect(session.compact({ signal: controller.signal })).rejects.toBe("stop");
    expect(flushes).toEqual([]);
  });

  test("gets a coded error if it starts a turn under the one that is running", async () => {
    const kit = memoryHarness({ memoryFlush: (): unknown => kit.say("Save your notes.") });
    await kit.session.append(exchanges(20, 500));
    const { session, end } = await kit.sessions.begin({ main: true }, "Hi");
    await session.step(kit.provider);
    expect(await end()).toMatchObject({ text: "OK." });
    expect(kit.flushes).toMatchObject([{ outcome: "failed", error: { code: "TURN_DEADLOCK" } }]);
  });

  test.each(["turn", "compaction"])("gets a coded error if it starts a %s under a compaction", async (what) => {
    const kit = memoryHarness({
      memoryFlush: (): unknown => (what === "turn" ? kit.say("Save your notes.") : kit.session.compact()),
    });
    expect((await kit.compact()).compacted).toBe(true);
    expect(kit.flushes).toMatchObject([{ outcome: "failed", error: { code: "TURN_DEADLOCK" } }]);
    expect(await kit.say("Hi")).toMatchObject({ text: "OK." });
  });
});
