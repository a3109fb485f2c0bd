import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { exchanges, filler, harness, labelsIn, textIn, toolRound } from "../support/harness.js";

const outage = new Error("503 Service Unavailable");

describe("a summariser that fails", () => {
  test("failure-as-success: nothing is written while the context fits, and the cause is reported", async () => {
    const { session, eventsNamed } = harness({ summarise: () => outage });
    await session.append(exchanges(20, 50));
    const before = await session.history();
    await expect(session.compact()).rejects.toMatchObject({ code: "COMPACTION_FAILED", cause: outage });
    expect(await session.history()).toEqual(before);
    expect(labelsIn(await session.context())).toHaveLength(40);
    expect(eventsNamed("compaction_failed")).toMatchObject([{ trigger: "manual", error: outage }]);
  });

  test.each([
    ["cut off", { ...textAnswer("The user wanted"), stopReason: "length" }],
    ["blank", textAnswer(" \n")],
  ])("unvalidated-summary: one that is %s is asked for again, then refused", async (fault, answer) => {
    const { session, summariser } = harness({ summarise: () => answer });
    await session.append(exchanges(3, 50));
    await expect(session.compact()).rejects.toThrow(fault);
    expect(summariser.requests).toHaveLength(2);
    expect(labelsIn(await session.context())).toHaveLength(6);
  });

  test("partial-commit: one failed chunk of three commits nothing", async () => {
    const { session, summariser } = harness({
      window: 64_000,
      compaction: { model: "test/small" },
      model: { id: "test/model", contextWindow: 64_000, fallbacks: [{ id: "test/small", contextWindow: 8000 }] },
      summarise: (_request, index) => (index === 0 ? outage : "Notes."),
    });
    await session.append(exchanges(13, 500));
    await expect(session.compact()).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
    expect(summariser.requests).toHaveLength(3);
    expect(labelsIn(await session.context())).toHaveLength(26);
  });

  test("gets a rest while the context still fits", async () => {
    const { session, say, summariser, clock } = harness({ summarise: () => outage });
    await session.append(exchanges(10, 300));
    await say("One");
    const calls = summariser.requests.length;
    await say("Two");
    expect(summariser.requests).toHaveLength(calls);
    clock.advance(60_000);
    await say("Three");
    expect(summariser.requests.length).toBeGreaterThan(calls);
    expect((await session.status()).compactionCount).toBe(0);
  });

  test("leaves provisional summaries, which the next good compaction redoes from the originals", async () => {
    let down = true;
    const summarise = () => (down ? outage : "A good summary.");
    const first = harness({ summarise });
    for (const batch of ["x", "y"]) {
      await first.session.append(exchanges(10, 400, batch));
      await first.say("Go on");
    }
    expect(await first.session.status()).toMatchObject({ provisional: true, compactionCount: 2 });
    await first.sessions.close();
    down = false;
    const { session, summariser } = harness({ summarise, storage: first.storage });
    expect(await session.compact()).toMatchObject({ compacted: true, provisional: false });
    const originals = labelsIn({ messages: [...exchanges(10, 1, "x"), ...exchanges(10, 1, "y")] });
    expect(labelsIn(...summariser.requests)).toEqual(expect.arrayContaining(originals));
  });

  test("is reported when it fails only to redo a provisional summary, which then stays provisional", async () => {
    const answers: string[] = [];
    const { session, say, eventsNamed } = harness({ summarise: () => answers.shift() ?? outage });
    await session.append(exchanges(10, 400));
    await say("Go on");
    answers.push("A summary of the new messages.");
    expect(await session.compact()).toMatchObject({ compacted: true, provisional: true });
    expect(eventsNamed("compaction_failed").at(-1)).toMatchObject({ trigger: "manual", error: outage });
  });
});

describe("the boundary", () => {
  test("empty-input-commit: it passes only what the summariser received, also in a tool-only run", async () => {
    const { session, summariser } = harness({ compaction: { keepRecentTokens: 600 } });
    const labels = Array.from({ length: 12 }, (_, index) => `r${index}`);
    await session.append({ role: "user", content: "Check every file" });
    await session.append(labels.flatMap((label) => toolRound(filler(250, label))));
    await session.compact();
    const context = await session.context();
    expect(labelsIn(...summariser.requests, context)).toEqual(labels);
    expect(labelsIn(context).length).toBeLessThan(4);
    expect(textIn(context)).toContain("Check every file");
  });

  test("split-pair: parallel calls stay with their results at every keep budget", async () => {
    const outcomes = new Set();
    for (let keepRecentTokens = 1; keepRecentTokens < 600; keepRecentTokens += 13) {
      const { session } = harness({ compaction: { keepRecentTokens } });
      const round = toolRound(filler(80, "r1"), filler(80, "r2"), filler(80, "r3"));
      await session.append([...exchanges(1, 300), { role: "user", content: "Read" }, ...round, textAnswer("Read.")]);
      await session.compact();
      const { messages } = await session.context();
      const calls = messages.flatMap(({ content }) => content).filter(({ type }) => type === "toolCall");
      outcomes.add(
        `${calls.length} calls, ${labelsIn({ messages }).filter((label) => label[0] === "r").length} results`,
      );
    }
    expect([...outcomes]).toEqual(["0 calls, 0 results", "3 calls, 3 results"]);
  });

  test("lost-message: one appended during a compaction appears once, after the summary", async () => {
    const { session, sessions } = harness({
      summarise: async () => {
        await sessions.open("chat").append({ role: "user", content: filler(5, "late") });
        return "A good summary.";
      },
    });
    await session.append(exchanges(3, 50));
    await session.compact();
    const { messages } = await session.context();
    expect(textIn({ messages: messages.slice(0, 1) })).toContain("A good summary.");
    expect(labelsIn({ messages })).toEqual(["late"]);
  });
});

describe("compact()", () => {
  test("is a hard checkpoint by default, and passes on the focus and the configured instructions", async () => {
    const { session, summariser, events } = harness({ compaction: { customInstructions: "Use bullet points" } });
    await session.append(exchanges(5, 200));
    const result = await session.compact({ instructions: "Focus on prices" });
    expect(result.tokensAfter).toBeLessThan(result.tokensBefore / 10);
    expect((await session.context()).messages).toHaveLength(1);
    expect(summariser.requests[0].system).toMatch(/Use bullet points\nFocus on prices/);
    expect(events).toMatchObject([
      { name: "before_compaction", trigger: "manual", messageCount: 10, tokensBefore: result.tokensBefore },
      { name: "after_compaction", compactionCount: 1, summary: result.summary, tokensAfter: result.tokensAfter },
    ]);
  });

  test("keeps the tail when keepRecentTokens is set, and distils the previous summary again", async () => {
    const { session, summariser } = harness({
      compaction: { keepRecentTokens: 450 },
      summarise: ["First.", "Second."],
    });
    await session.append(exchanges(5, 200));
    await session.compact();
    expect(labelsIn(await session.context())).toEqual(["q4", "a4"]);
    await session.append(exchanges(2, 200, "n"));
    await session.compact();
    expect(textIn(summariser.requests[1])).toContain("First.");
    expect(textIn(await session.context())).not.toContain("First.");
  });

  test("empty-input-commit: with nothing to summarise it changes nothing", async () => {
    const { session, sessions, summariser } = harness();
    expect(await session.compact()).toMatchObject({ compacted: false });
    expect(await sessions.list()).toEqual([]);
    await session.append(exchanges(1, 50));
    await session.compact();
    expect(await session.compact()).toMatchObject({ compacted: false });
    expect(summariser.requests).toHaveLength(1);
  });

  test("leaves a running call in the tail, so that its result finds it", async () => {
    const { session } = harness();
    await session.append([
      ...exchanges(2, 50),
      { role: "user", content: "Go" },
      toolCallAnswer(toolCall("run", {}, "c")),
    ]);
    await session.compact();
    await session.append({ role: "toolResult", toolCallId: "c", content: filler(5, "done") });
    expect(labelsIn(await session.context())).toEqual(["done"]);
  });
});

describe("unfinished calls", () => {
  test("bad-repair: a half-written call and its result are dropped together", async () => {
    const { session, say, sent } = harness();
    await session.append([
      { role: "user", content: "Write it" },
      { role: "assistant", stopReason: "aborted", content: [{ type: "toolCall", id: "half", arguments: '{"pa' }] },
      { role: "toolResult", toolCallId: "half", content: "Aborted" },
    ]);
    await say("Never mind");
    expect(sent[0].messages.map(({ role }) => role)).toEqual(["user", "user"]);
  });

  test("dangling-call: after a restart the model is told that the outcome is unknown", async () => {
    const first = harness();
    await first.session.append([{ role: "user", content: "Deploy" }, toolCallAnswer(toolCall("deploy", {}, "c"))]);
    await first.sessions.close();
    const { say, sent, session } = harness({ storage: first.storage });
    await say("Well?");
    expect(sent[0].messages[2]).toMatchObject({ role: "toolResult", toolCallId: "c", isError: true });
    expect(textIn(sent[0])).toMatch(/interrupted.*outcome is unknown/);
    expect(JSON.stringify(await session.history())).not.toContain("toolResult");
  });
});
