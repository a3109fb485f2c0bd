import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CompactionInput, SummarizeParams } from "threadkeep";
import { scriptedLlm, strictProvider } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import {
  cheapCount,
  exchanges,
  filler,
  type HarnessOptions,
  harness,
  labelsIn,
  textIn,
  toolRound,
} from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const STRUCTURED = "## Goal\nShip.\n## Rules\nNone.\n## Decisions\nNone.\n## Progress\nHalf.\n## Open work\nThe rest.";

async function compacted(compaction: CompactionInput, options: HarnessOptions = {}) {
  const logs: string[] = [];
  const logger = { info: (line: string) => logs.push(line), warn: (line: string) => logs.push(line) };
  const kit = harness({ compaction, logger, ...options });
  await kit.session.append([{ role: "user", content: "My order is ORD-55812." }, ...exchanges(6, 20).slice(1)]);
  return { ...kit, logs, compact: (instructions?: string) => kit.session.compact({ instructions }) };
}

describe("safeguard", () => {
  const mode = "safeguard";
  const partly = { summarise: () => "## Goal\nA good summary." };

  test("is the default: it asks for sections, and retries once with what was wrong", async () => {
    const { compact, summariser } = await compacted({ mode: undefined }, { summarise: ["## Goal\nShip.", STRUCTURED] });
    expect((await compact()).summary).toContain(STRUCTURED);
    expect(summariser.requests[0].system).toContain("## Open work");
    expect(summariser.requests[1].system).toContain("lacked the headings Rules, Decisions, Progress, Open work");
  });

  test.each([
    [{ mode: "default" }, 1],
    [{ mode, qualityGuard: { enabled: false } }, 1],
    [{ mode, qualityGuard: { maxRetries: 0 } }, 1],
    [{ mode, qualityGuard: { maxRetries: 3 } }, 4],
  ] as const)("with %j, a summary with one section takes %i calls and is then used", async (compaction, calls) => {
    const { compact, summariser } = await compacted(compaction, partly);
    expect((await compact()).summary).toContain("A good summary.");
    expect(summariser.requests).toHaveLength(calls);
  });

  test("a retry repeats only the final call, and one that fails keeps the first summary", async () => {
    const summarise = ({ system = "" }) => (system.includes("Attempt") ? new Error("boom") : "## Goal\nPlain notes.");
    const { session, summariser } = harness({ compaction: { mode }, summarise });
    await session.append(exchanges(8, 800));
    expect(await session.compact()).toMatchObject({
      provisional: false,
      summary: expect.stringContaining("Plain notes."),
    });
    const labels = labelsIn(...summariser.requests);
    expect(labels).toHaveLength(16);
    expect(summariser.requests.filter(({ system }) => system?.includes("Attempt"))).toHaveLength(1);
  });

  test.each([
    [undefined, ["q3", "a3", "q4", "a4", "q5", "a5"]],
    [1, ["q5", "a5"]],
    [0, []],
  ])("recentTurnsPreserve %s quotes that many turns", async (recentTurnsPreserve, labels) => {
    const { compact, session } = await compacted({ mode, recentTurnsPreserve }, partly);
    await compact();
    expect(labelsIn(await session.context())).toEqual(labels);
  });

  test("the beginning of a turn that the cut divides is quoted too", async () => {
    const { session } = harness({ compaction: { mode, recentTurnsPreserve: 0, keepRecentTokens: 100 }, ...partly });
    await session.append([
      ...exchanges(1, 20),
      { role: "user", content: "Go." },
      ...toolRound(filler(300, "first")),
      ...toolRound(filler(300, "second")),
    ]);
    expect((await session.compact()).summary).toMatch(/> tool: <first>/);
    expect(labelsIn(await session.context())).toEqual(["first", "second"]);
  });
});

test.each([
  [{ identifierPolicy: "strict" }, /Copy ids/, true],
  [
    { identifierPolicy: "custom", identifierInstructions: "Keep order numbers." },
    /^(?![\s\S]*Copy ids)[\s\S]*Keep order numbers/,
    true,
  ],
  [{ identifierPolicy: "off" }, /^(?![\s\S]*Copy ids)/, false],
] as const)("%j sets the instruction and the ledger", async (compaction, instruction, inLedger) => {
  const { compact, summariser } = await compacted(compaction);
  expect((await compact()).summary?.includes("ORD-55812")).toBe(inLedger);
  expect(summariser.requests[0].system).toMatch(instruction);
});

describe("the summariser's model", () => {
  const models = { "other/small": { alias: "cheap", contextWindow: 2000 }, "third/cheap2": { alias: "small" } };
  const model = {
    id: "test/model",
    contextWindow: 8000,
    fallbacks: ["other/small", { id: "last/resort", contextWindow: 4000 }],
  };

  test.each([
    ["x/y", "x/y"],
    ["small", "other/small"],
    ["Cheap", "other/small"],
    ["mini", "test/mini"],
  ])("compaction.model %s means %s", async (name, id) => {
    const { compact, summariser } = await compacted(
      {},
      { config: { models, compaction: { mode: "default", model: name } } },
    );
    await compact();
    expect(summariser.requests.map((request) => request.model)).toEqual([id]);
  });

  test("falls back on a rate limit, an outage or a timeout, for that attempt only", async () => {
    const summarise = [
      new Error("429 Too Many Requests"),
      () => new Promise<string>(() => {}),
      "From the last.",
      "From the first.",
    ];
    const { compact, session, summariser } = await compacted({ timeoutSeconds: 0.05 }, { model, summarise });
    expect((await compact()).summary).toContain("From the last.");
    await session.append(exchanges(1, 10));
    await compact();
    expect(summariser.requests.map((request) => request.model)).toEqual([
      "test/model",
      "other/small",
      "last/resort",
      "test/model",
    ]);
  });

  test.each([
    [{ model: "x/y" }, "429 Too Many Requests"],
    [{}, "401 Invalid API key"],
  ])("with %j it does not fall back after %s", async (compaction, message) => {
    const { compact, summariser } = await compacted(compaction, { model, summarise: () => new Error(message) });
    await expect(compact()).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
    expect(summariser.requests).toHaveLength(1);
  });
});

describe("a compaction provider", () => {
  async function withPlugin(summarize: (params: SummarizeParams) => Promise<string>, compaction: CompactionInput = {}) {
    const kit = await compacted({ provider: "mine", ...compaction }, { summarise: () => STRUCTURED });
    kit.sessions.registerCompactionProvider({ id: "mine", label: "Mine", summarize });
    return kit;
  }

  test("gets OpenClaw's parameters, forces safeguard, and cannot change the session's messages", async () => {
    const calls: SummarizeParams[] = [];
    const { compact, session, summariser } = await withPlugin(
      async (params) => {
        calls.push({ ...params, messages: structuredClone(params.messages) });
        for (const message of params.messages) message.content = [];
        return `Plugin summary ${calls.length}.`;
      },
      { customInstructions: "Be dry.", identifierPolicy: "custom", identifierInstructions: "Keep codes." },
    );
    expect((await compact("Focus on orders.")).summary).toMatch(/^Plugin summary 1\.[\s\S]*ORD-55812[\s\S]*<q5>/);
    await session.append(exchanges(1, 10));
    await compact();
    expect(calls[0].messages).toHaveLength(12);
    expect(calls[0]).toMatchObject({
      customInstructions: "Be dry.\nFocus on orders.",
      summarizationInstructions: { identifierPolicy: "custom", identifierInstructions: "Keep codes." },
      signal: expect.any(AbortSignal),
    });
    expect(calls.map(({ previousSummary }) => previousSummary)).toEqual([undefined, "Plugin summary 1."]);
    expect(summariser.requests).toHaveLength(0);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("boom")), {}],
    ["returns a blank", async () => " \n", {}],
    ["is not registered", async () => "Never asked.", { provider: "missing" }],
  ])("gives way to the built-in summariser when it %s", async (_, summarize, compaction) => {
    const { compact, logs } = await withPlugin(summarize, compaction);
    expect((await compact()).summary).toContain(STRUCTURED);
    expect(logs.join()).toContain("built-in summariser takes over");
  });

  test.each([
    ["AbortError", () => Promise.reject(new DOMException("stop", "AbortError"))],
    ["TimeoutError", () => new Promise<string>(() => {})],
  ])("has its %s rethrown, with nothing written", async (name, summarize) => {
    const { compact, session, summariser } = await withPlugin(summarize, { timeoutSeconds: 0.05 });
    await expect(compact()).rejects.toMatchObject({ name });
    expect(summariser.requests).toHaveLength(0);
    expect((await session.status()).compactionCount).toBe(0);
  });

  test("is refused without a summarize function", () => {
    expect(() => harness().sessions.registerCompactionProvider({ id: "x" } as never)).toThrow(/summarize/);
  });
});

describe("session_before_compact", () => {
  test("may cancel", async () => {
    const { compact, sessions, events } = await compacted({});
    sessions.on("session_before_compact", () => ({ cancel: true }));
    expect((await compact()).compacted).toBe(false);
    expect(events).toEqual([]);
  });

  test("may supply the summary, after a hook that threw", async () => {
    const { compact, sessions, summariser, events } = await compacted({});
    sessions.on("session_before_compact", () => Promise.reject(new Error("boom")));
    sessions.on("session_before_compact", async ({ messages }) => ({ summary: `${messages.length} messages.` }));
    expect((await compact()).summary).toMatch(/^12 messages\.[\s\S]*ORD-55812/);
    expect(summariser.requests).toHaveLength(0);
    expect(events.map(({ name }) => name)).toEqual(["before_compaction", "after_compaction"]);
  });

  test("that compacts gets a coded error instead of waiting for itself", async () => {
    const { compact, sessions, logs } = await compacted({});
    sessions.on("session_before_compact", () => compact());
    expect((await compact()).compacted).toBe(true);
    expect(logs.join()).toContain("from inside its memory flush or compaction hook");
  });

  test("that cancels leaves a coded error when nothing else makes room", async () => {
    const { sessions, session, say } = harness();
    sessions.on("session_before_compact", () => ({ cancel: true }));
    await session.append(exchanges(100, 50));
    await expect(say("Hello")).rejects.toMatchObject({ code: "CONTEXT_OVERFLOW" });
  });
});

test("postCompactionSections follow the summary once, from an AGENTS.md as Windows saves it", async () => {
  const workspace = tempDir();
  const text = "\uFEFF## Red Lines ##\nNo force pushes.\n### Detail\n```\n## Not a heading\n```\n## Other\nSkip me.\n";
  writeFileSync(join(workspace, "AGENTS.md"), text.replaceAll("\n", "\r\n"));
  const { compact, session, logs } = await compacted(
    { postCompactionSections: ["red lines", "Absent"] },
    { workspace, memoryFlush: false },
  );
  await compact();
  await session.append(exchanges(1, 10));
  await compact();
  const context = textIn(await session.context());
  expect(context.split("No force pushes.\n### Detail\n```\n## Not a heading\n```")).toHaveLength(2);
  expect(context).not.toContain("Skip me.");
  expect(logs.join()).toContain("no section named: Absent");
});

describe("telling people", () => {
  async function noticesOf(compaction: CompactionInput, verboseLevel?: string) {
    const { session, say, logs } = await compacted(compaction);
    await session.update({ verboseLevel });
    await session.append(exchanges(8, 400));
    return { notices: (await say("Hello")).notices, logs };
  }

  test("by default only the logger hears", async () => {
    const { notices, logs } = await noticesOf({});
    expect(notices).toBeUndefined();
    expect(logs).toEqual([
      expect.stringMatching(/^embedded run auto-compaction start/),
      expect.stringMatching(/^embedded run auto-compaction complete/),
    ]);
  });

  test("notifyUser gives a notice at the start and the end", async () => {
    expect((await noticesOf({ notifyUser: true })).notices).toEqual([
      "🧹 Compacting the conversation…",
      "🧹 Compaction complete",
    ]);
  });

  test("a verbose session gets the count", async () => {
    expect((await noticesOf({}, "on")).notices).toEqual(["🧹 Auto-compaction complete (count 1)"]);
  });
});

test.each([
  [{}, 180_000],
  [{ reserveTokens: 50_000 }, 150_000],
  [{ reserveTokens: 5000 }, 180_000],
  [{ reserveTokens: 5000, reserveTokensFloor: 0 }, 195_000],
  [{ reserveTokensFloor: 0 }, 183_616],
  [{ reserveTokensFloor: 30_000 }, 170_000],
  [{ thresholdRatio: 0.5 }, 100_000],
])("%j compacts after a turn that passes %i tokens", async (compaction, threshold) => {
  const { session, say, eventsNamed } = harness({ window: 200_000, compaction, reply: () => filler(600) });
  await session.append(exchanges(10, (threshold - 1200) / 20));
  await say("One");
  expect(eventsNamed("after_compaction")).toEqual([]);
  await say("Two");
  expect(eventsNamed("after_compaction")).toMatchObject([{ trigger: "threshold" }]);
  expect((await session.status()).threshold).toBe(threshold);
});

test("a summary from a server that quietly cut its prompt is not used", async () => {
  const read = scriptedLlm(() => "Notes.");
  const server = strictProvider({ contextWindow: 4096, countTokens: cheapCount, truncate: true, reply: read });
  const { session } = harness({ window: 64_000, llm: server });
  await session.append(exchanges(20, 500));
  await session.compact();
  expect(server.stats.truncated).toBeGreaterThan(0);
  expect(new Set(labelsIn(...read.requests.slice(server.stats.truncated))).size).toBe(40);
});

test("a summary that the caller marks provisional is redone from the originals", async () => {
  const { session, summariser } = harness();
  await session.append(exchanges(3, 50));
  expect(await session.compact({ provisional: true })).toMatchObject({ compacted: true, provisional: true });
  expect(await session.compact()).toMatchObject({ compacted: true, provisional: false });
  expect(labelsIn(...summariser.requests.slice(1))).toEqual(["q0", "a0", "q1", "a1", "q2", "a2"]);
});
