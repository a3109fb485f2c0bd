import {
  type AssistantMessage,
  type Llm,
  type LlmRequest,
  type Session,
  type SessionEvents,
  textOf,
  type Usage,
} from "threadkeep";
import { expect, test, vi } from "vitest";
import { exchanges, filler, type HarnessOptions, harness, textIn, toolRound } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const usage = (output: number): Usage => ({ input: 0, output, cacheRead: 0, cacheWrite: 0 });
const answer = (output: number, text = "OK.", more: Partial<AssistantMessage> = {}): AssistantMessage => ({
  role: "assistant",
  content: [{ type: "text", text }],
  usage: usage(output),
  ...more,
});
const summary = (output: number): AssistantMessage => answer(output, "Goal: A good summary.");

/** Calls and output, by purpose. */
async function billOf(session: Session): Promise<Record<string, number[]>> {
  return Object.fromEntries((await session.usage()).map(({ purpose, calls, output }) => [purpose, [calls, output]]));
}

function billed(options: HarnessOptions = {}) {
  const made = harness({ llm: async () => summary(1000), ...options });
  const heard: Array<SessionEvents["usage"]> = [];
  made.sessions.on("usage", (event) => heard.push(event));
  const ask = (llm: Llm | number, key = "chat") =>
    made.sessions.turn(key, filler(50), (session) =>
      session.step(typeof llm === "number" ? async () => answer(llm) : llm),
    );
  return { ...made, heard, ask };
}

test("counts answers on other branches, retracted and appended ones, and branch summaries", async () => {
  const { session, ask, heard, storage } = billed();
  const first = await ask(1);
  const second = await ask(2);
  await session.retract(second.entryIds?.at(-1) ?? "");
  await session.branch(first.entryIds?.at(-1) ?? "", { summary: true });
  await session.append([answer(4), { role: "assistant", content: "Made up by the host." }]);
  const total = { model: "test/model", input: 0, cacheRead: 0, cacheWrite: 0 };
  const expected = [
    { ...total, purpose: "reply", calls: 3, output: 7 },
    { ...total, purpose: "summary", calls: 1, output: 1000 },
  ];
  expect(await session.usage()).toStrictEqual(expected);
  expect(await harness({ storage }).session.usage()).toEqual(expected);
  expect(heard.map((event) => event.usage.output)).toEqual([1, 2, 1000, 4]);
  expect(heard[0]).toMatchObject({ key: session.key, model: "test/model", purpose: "reply" });
  expect(heard[0].usage).not.toHaveProperty("cost");
});

test("outlasts successors, their predecessors' removal and a restore, and starts afresh in a fork and after a reset", async () => {
  const { sessions, session, ask, storage } = billed({
    compaction: { truncateAfterCompaction: true, keepRecentTokens: 60 },
  });
  for (const output of [1, 2, 4]) await ask(output);
  const { sessionId } = await session.status();
  await session.compact();
  for (const output of [8, 16]) await ask(output);
  await session.compact();
  await ask(32);
  await session.restore((await session.checkpoints())[0].checkpointId);
  await storage.deleteLog(`${sessionId}.jsonl`);
  const whole = { reply: [6, 63], summary: [2, 2000] };
  expect(await billOf(session)).toEqual(whole);

  const fork = await session.fork("other");
  expect(await fork.usage()).toEqual([]);
  await ask(64, "other");
  expect([await billOf(fork), await billOf(session)]).toEqual([{ reply: [1, 64] }, whole]);
  await sessions.reset("chat");
  expect(await session.usage()).toEqual([]);
});

test("counts an answer that is turned down once, through step and through record", async () => {
  const { session, ask, heard } = billed();
  const overflow = (output: number) => answer(output, "Cut", { rawStopReason: "model_context_window_exceeded" });
  await session.append(exchanges(6, 300));
  const answers = [overflow(1), answer(2)];
  await ask(async () => answers.shift() as AssistantMessage);
  await session.append({ role: "user", content: "More." });
  await session.prepare();
  await expect(session.record(overflow(4))).rejects.toMatchObject({ code: "CONTEXT_OVERFLOW" });
  expect((await billOf(session)).reply).toEqual([3, 7]);
  const replies = heard.filter(({ purpose }) => purpose === "reply");
  expect(replies.map(({ discarded }) => discarded)).toEqual([undefined, true, true]);
});

test("counts a rejected summary, and a summary and an answer that come after an abort", async () => {
  const controllers = [new AbortController(), new AbortController()];
  const late = async (at: number, given: AssistantMessage): Promise<AssistantMessage> => {
    controllers[at].abort();
    await new Promise(setImmediate);
    return given;
  };
  let summarise: Llm = () => late(0, summary(10));
  const { session, heard } = billed({ llm: (request) => summarise(request) });
  await session.append([...exchanges(2, 100), { role: "user", content: "And?" }]);
  await expect(session.compact({ signal: controllers[0].signal })).rejects.toThrow();
  await expect(session.step(() => late(1, answer(1)), { signal: controllers[1].signal })).rejects.toThrow();
  await vi.waitFor(() => expect(heard).toHaveLength(2));
  let calls = 0;
  summarise = async () => answer(20, " ".repeat(++calls));
  await expect(session.compact()).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
  expect(await billOf(session)).toEqual({ reply: [1, 1], summary: [1 + calls, 10 + 20 * calls] });
  expect(heard.every(({ discarded }) => discarded)).toBe(true);
});

test("a summary that ends after a reset is heard of, but is not the new session's", async () => {
  const { sessions, session, heard } = billed({ llm: () => reset().then(() => summary(10)) });
  const reset = (): Promise<unknown> => sessions.reset("chat");
  await session.append(exchanges(2, 100));
  await session.compact();
  expect([heard.length, await session.usage()]).toEqual([1, []]);
});

test("counts notes, and names the session in every request and plugin call", async () => {
  const requests: LlmRequest[] = [];
  const llm: Llm = async (request) => answer(requests.push(request), `Goal: The ${request.purpose}.`);
  const { sessions, session, ask } = billed({ llm, workspace: await tempDir(), compaction: { provider: "mine" } });
  const summarize = vi.fn(() => "");
  sessions.registerCompactionProvider({ id: "mine", summarize });
  await ask(llm);
  await session.compact();
  // A plugin turns safeguard on, which asks again for the headings.
  expect(await billOf(session)).toEqual({ reply: [1, 1], memory: [1, 2], summary: [2, 7] });
  expect(requests.map(({ key, cacheLife }) => [key, cacheLife])).toEqual(Array(4).fill([session.key, 300_000]));
  expect(summarize).toHaveBeenCalledWith(expect.objectContaining({ key: session.key }));
});

test.each([
  [[0.5, 0.25], 0.75],
  [[0, 0], 0],
  [[0.5, undefined], undefined],
  [[undefined], undefined],
])("costs of %j add up to %s", async (totals, cost) => {
  const { session } = billed();
  const priced = (total?: number): Usage => ({
    ...usage(1),
    cost: total === undefined ? total : { ...usage(0), total },
  });
  await session.append(totals.map((total) => answer(1, "OK.", { usage: priced(total) })));
  expect((await session.usage())[0].cost).toBe(cost);
});

test.each([false, true])("the summariser reads a vast result as the model did (redone: %s)", async (isRedone) => {
  const { session, provider, summariser } = harness({ window: 20_000 });
  const vast = `FIRST ${"the ".repeat(100_000)} buried ${"the ".repeat(100_000)} LAST`;
  await session.append([{ role: "user", content: "Read it." }, ...toolRound(vast)]);
  await session.step(provider);
  await session.compact({ provisional: isRedone });
  if (isRedone) await session.compact();
  const read = textIn(...summariser.requests);
  expect(read).toMatch(/FIRST.*LAST/s);
  expect(read.length).toBeLessThan(80_000);
  expect(await session.search("buried")).toHaveLength(1);
});

test("it reads the whole of a result that was shortened only after the model had seen it", async () => {
  const { session, provider, summariser, say } = harness({ window: 20_000 });
  await session.append([{ role: "user", content: "Read it." }, ...toolRound(`${filler(5000)} buried ${filler(5000)}`)]);
  await session.step(provider);
  await say(filler(7000));
  expect((await session.context()).messages.map(textOf).join()).not.toContain("buried");
  await session.compact();
  expect(textIn(...summariser.requests)).toContain("buried");
});
