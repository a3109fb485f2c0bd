import { type ConfigInput, type LlmRequest, type MessageInput, resolveConfig, toolCallsOf } from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { CLEARED, linesOf, MINUTE, resultsIn } from "../pruning/support.js";
import { filler, type HarnessOptions, harness, textIn } from "../support/harness.js";

function economy(config: ConfigInput = {}, options: HarnessOptions = {}) {
  const contextPruning = { mode: "economy" as const, ...config.contextPruning };
  const chat = harness({ window: 200_000, config: { ...config, contextPruning }, ...options });
  const batches: number[] = [];
  chat.sessions.on("prune", () => batches.push(chat.sent.length));
  let made = 0;
  /** A turn for each round, so that every round is followed by one request and one more answer. */
  const work = async (rounds: number, { tool = "read", result = 500, argument = 0, words = 1 } = {}) => {
    for (let left = rounds; left > 0; left--) {
      const call = toolCall(tool, { path: "a.txt", edits: [{ text: filler(argument, `c${++made}`) }] });
      const round: MessageInput[] = [
        toolCallAnswer(call),
        { role: "toolResult", toolCallId: call.id, content: filler(result, `r${made}`) },
      ];
      await chat.sessions.turn("chat", filler(words, `u${made}`), async (session) => {
        await session.append(round);
        await session.step(chat.provider);
      });
      await chat.sessions.settle();
    }
  };
  return { ...chat, batches, work, last: (): LlmRequest => chat.sent[chat.sent.length - 1] };
}

const NO_COMPACTION = { compaction: { enabled: false } };
const cleared = (request: LlmRequest) => resultsIn(request).filter((text) => text === CLEARED).length;

test("with a warm cache it clears in batches, and between them each request extends the last", async () => {
  const chat = economy(NO_COMPACTION);
  await chat.work(70);
  expect(chat.batches.length).toBeGreaterThan(1);
  expect(chat.batches.length).toBeLessThan(8);
  const broken = chat.sent.flatMap((request, at) =>
    at > 0 &&
    !linesOf(request)
      .join()
      .startsWith(linesOf(chat.sent[at - 1]).join())
      ? at
      : [],
  );
  expect(broken).toEqual(chat.batches);
});

test("after the cache has expired it clears at once, but not the last ten answers, users' words or pins", async () => {
  const chat = economy();
  await chat.session.pin(filler(300, "pin"));
  await chat.work(8, { argument: 400, words: 300 });
  expect(chat.batches).toEqual([]);
  chat.clock.advance(5 * MINUTE);
  await chat.say("Next.");

  expect(resultsIn(chat.last())).toEqual([
    CLEARED,
    CLEARED,
    CLEARED,
    ...[4, 5, 6, 7, 8].map((n) => filler(500, `r${n}`)),
  ]);
  const calls = chat.last().messages.flatMap(toolCallsOf);
  expect(calls[2].arguments).toEqual({
    path: "a.txt",
    edits: [{ text: `${filler(400, "c3").slice(0, 60)}… [Old argument cleared]` }],
  });
  expect(calls[3].arguments.edits).toEqual([{ text: filler(400, "c4") }]);
  for (const label of ["pin", "u1", "u2"]) expect(textIn(chat.last())).toContain(filler(300, label).trim());
  expect(JSON.stringify(await chat.session.history({ limit: 100 }))).toContain(filler(400, "c1"));
});

test("a denied tool keeps its results and arguments, and is not summarised early", async () => {
  const chat = economy({ contextPruning: { tools: { deny: ["MEM*"] } } });
  await chat.work(1, { tool: "memory", argument: 400 });
  await chat.work(200, { result: 60 });
  expect(cleared(chat.last())).toBeGreaterThan(0);
  expect(resultsIn(chat.last())[0]).toBe(filler(500, "r1"));
  expect(JSON.stringify(chat.last().messages)).toContain(filler(400, "c1"));
});

test("a restart before every step changes no decision", async () => {
  const steady = economy(NO_COMPACTION);
  await steady.work(45);
  const { storage } = economy();
  const counts: number[] = [];
  for (let step = 0; step < 45; step++) {
    const chat = economy(NO_COMPACTION, { storage });
    await chat.work(1);
    counts.push(cleared(chat.last()));
  }
  expect(counts.at(-1)).toBeGreaterThan(0);
  expect(counts).toEqual(steady.sent.map(cleared));
});

test("the dearer a cache read, the sooner it clears", async () => {
  const firstBatch = async (cacheRead: number) => {
    const chat = economy({ models: { "test/model": { prices: { cacheRead } } } });
    await chat.work(45);
    return chat.batches[0] ?? Infinity;
  };
  expect(await firstBatch(0.5)).toBeLessThan(await firstBatch(0.1));
  expect(await firstBatch(0)).toBe(Infinity);
});

test("small calls are summarised early, and later if a memory flush has to be paid for too", async () => {
  const firstSummary = async (options: HarnessOptions) => {
    const chat = economy({ models: { "test/model": { prices: { cacheRead: 0.5 } } } }, options);
    while (chat.eventsNamed("after_compaction").length === 0 && chat.sent.length < 400)
      await chat.work(1, { result: 30 });
    expect(chat.eventsNamed("after_compaction")).toMatchObject([{ trigger: "economy" }]);
    const { messages } = await chat.session.context();
    expect(messages.filter(({ role }) => role === "assistant").length).toBeGreaterThanOrEqual(10);
    return chat.sent.length;
  };
  expect(await firstSummary({})).toBeLessThan(await firstSummary({ memoryFlush: async () => {} }));
});

test("it does not summarise early where users have said much", async () => {
  const chat = economy({ models: { "test/model": { prices: { cacheRead: 0.5 } } } });
  await chat.work(220, { result: 30, words: 40 });
  expect(chat.summariser.requests).toEqual([]);
});

test("a price in dollars is refused, with the key's name", () => {
  expect(() => resolveConfig({ models: { "a/b": { prices: { cacheRead: 3 } } } }, {})).toThrow(
    /cacheRead.*such as 0\.1/s,
  );
});
