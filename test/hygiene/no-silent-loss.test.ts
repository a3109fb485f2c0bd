import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { ChatOpenAI } from "@langchain/openai";
import { OpenAIChatCompletionsModel, OpenAIResponsesModel } from "@openai/agents";
import OpenAI from "openai";
import { createSessionManager, memoryStorage } from "threadkeep";
import { aiSdkLlm } from "threadkeep/ai-sdk";
import { langchainLlm } from "threadkeep/langchain";
import { openaiLlm, openaiResponsesLlm } from "threadkeep/openai";
import { agentsLlm } from "threadkeep/openai-agents";
import { scriptedLlm, toolCall } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { answer, text } from "../sdk/anthropic/stub.js";

const CLAUDE = { id: "anthropic/claude-sonnet-4-6", contextWindow: 200_000 };
const GPT = { id: "openai/gpt-5", contextWindow: 200_000 };
const MINUTE = 60_000;
const prose = (tokens) => "The quick brown fox jumps over the lazy dog. ".repeat(tokens / 10);
const usage = (input) => ({ input, output: 10, cacheRead: 0, cacheWrite: 0 });
const said = (content, rest = {}) => ({ role: "assistant", content, ...rest });

function setUp(model, options = {}) {
  const clock = { time: Date.UTC(2026, 0, 1, 12) };
  const storage = memoryStorage();
  const now = () => clock.time;
  const sessions = createSessionManager({ storage, model, llm: "offline", now, ...options });
  const heard = { prune: [], usage: [] };
  for (const name of ["prune", "usage"]) sessions.on(name, (event) => heard[name].push(event));
  const ask = (input, llm) =>
    sessions.turn("k", input, (session) => session.step(typeof llm === "function" ? llm : async () => llm));
  const read = (id, tokens, rest) =>
    sessions.turn("k", "Read", async (session) => {
      await session.step(async () => said([toolCall("read", {}, id)], rest));
      await session.append({ role: "toolResult", toolCallId: id, content: prose(tokens) });
      await session.step(async () => said([text("Read.")], rest));
    });
  return { sessions, session: sessions.open("k"), storage, clock, heard, ask, read };
}

describe("after a provider's compaction", () => {
  const item = { type: "compaction", id: "cmp_1", encrypted_content: "SEALED" };
  const mark = { type: "compaction", itemId: "cmp_1", encryptedContent: "SEALED" };
  const shapes = [
    item,
    { ...item, before: [{ role: "user", content: "Kept" }], after: [] },
    { type: "custom", kind: "openai.compaction", providerOptions: { openai: mark } },
    { type: "openaiAgentsItem", openaiAgents: { item } },
    { type: "compaction", content: "SEALED" },
  ];
  const langchain = (useResponsesApi) => (configuration) =>
    langchainLlm(new ChatOpenAI({ model: "gpt-5", apiKey: "test", maxRetries: 0, useResponsesApi, configuration }));

  test.each([
    ["Chat Completions", (options) => openaiLlm(new OpenAI(options))],
    ["Responses", (options) => openaiResponsesLlm(new OpenAI(options))],
    ["the AI SDK's chat", (options) => aiSdkLlm(createOpenAI(options).chat("gpt-5"))],
    ["the AI SDK's Responses", (options) => aiSdkLlm(createOpenAI(options).responses("gpt-5"))],
    ["the Agents SDK's chat", (options) => agentsLlm(new OpenAIChatCompletionsModel(new OpenAI(options), "gpt-5"))],
    ["the Agents SDK's Responses", (options) => agentsLlm(new OpenAIResponsesModel(new OpenAI(options), "gpt-5"))],
    ["LangChain's chat", langchain(false)],
    ["LangChain's Responses", langchain(true)],
  ])("%s gets the compaction or the originals, whoever stored it", async (_, llmOf) => {
    for (const block of shapes) {
      const bodies = [];
      const fetch = async (_url, { body }) => {
        bodies.push(body);
        return Response.json({ error: { message: "Incorrect API key provided" } }, { status: 401 });
      };
      const { ask } = setUp(GPT);
      await ask("ORIGINAL", said([text("Yes.")]));
      await ask("More", said([block, text("Noted.")]));
      const llm = llmOf({ apiKey: "test", baseURL: "http://127.0.0.1:1", fetch, maxRetries: 0 });
      await expect(ask("Next", llm)).rejects.toThrow("Incorrect API key");
      expect(bodies).toEqual([expect.stringMatching(/ORIGINAL|SEALED/)]);
    }
  });

  test("economy neither edits nor summarises what is no longer sent", async () => {
    const { read, ask, clock, heard, sessions, session } = setUp(GPT, {
      config: { contextPruning: { mode: "economy" } },
    });
    for (const id of ["a", "b", "c"]) await read(id, 15_000);
    await ask("More", said([item, text("Noted.")]));
    for (let turn = 0; turn < 14; turn++, clock.time += 30 * MINUTE) await ask("More", said([text("Yes.")]));
    await sessions.settle();
    expect([heard.prune, (await session.status()).compactionCount]).toEqual([[], 0]);
  });
});

describe("context editing", () => {
  const edit = { type: "clear_tool_uses_20250919", cleared_tool_uses: 2, cleared_input_tokens: 9000 };
  const context_management = { applied_edits: [edit] };

  test.each(["cache-ttl", "economy"])("keeps us from compacting in %s, also after our own edit", async (mode) => {
    const { read, ask, clock, heard, sessions, session } = setUp(CLAUDE, { config: { contextPruning: { mode } } });
    const edited = { usage: usage(5123), context_management };
    await ask("Look", said([text("Seen.")], edited));
    for (let turn = 0; turn < 12; turn++, clock.time += 10 * MINUTE) await read(`c${turn}`, 45_000, edited);
    await session.pin("Be brief.", { name: "style" });
    await ask("More", said([text("Yes.")], edited));
    await session.pin("Be briefer.", { name: "style" });
    await ask("More", said([text("Yes.")], edited));
    await sessions.settle();
    expect((await session.status()).compactionCount).toBe(0);
    expect(heard.prune).toEqual([]);
  });

  test("is stored through the AI SDK as the API reports it", async () => {
    const body = { type: "message", ...answer([text("Hi")], "end_turn", {}, { context_management }) };
    const fetch = async () => Response.json(body);
    const llm = aiSdkLlm(
      createAnthropic({ apiKey: "test", baseURL: "http://127.0.0.1:1", fetch })("claude-sonnet-4-6"),
    );
    const { session } = setUp(CLAUDE);
    await session.append({ role: "user", content: "Hi" });
    expect(await session.step(llm)).toMatchObject({ context_management });
  });
});

describe("the bill", () => {
  const callsAndInput = async (session) => (await session.usage()).map(({ calls, input }) => [calls, input]);
  const refusal = () => Object.assign(new Error("The content was blocked by the content filter"), { status: 400 });

  test.each(["step", "record"])("has the discarded answer of a trial, through %s", async (way) => {
    const { session, ask } = setUp(GPT);
    await ask("Hi", said([text("Yes.")], { usage: usage(7) }));
    let calls = 1;
    const llm = async ({ messages }) => {
      if (JSON.stringify(messages).includes("BAD")) throw refusal();
      calls += 1;
      return said([text("Hm.")], { usage: usage(7) });
    };
    const byHand = async (request) =>
      llm(request).then(
        (given) => session.record(given),
        async (error) => byHand(await session.recover(error)),
      );
    await session.append({ role: "user", content: "BAD" });
    await expect(way === "step" ? session.step(llm) : byHand(await session.prepare())).rejects.toThrow("filter");
    expect(calls).toBeGreaterThan(1);
    expect(await callsAndInput(session)).toEqual([[calls, calls * 7]]);
  });

  test("has each part of a paused answer once", async () => {
    const { session, ask } = setUp(CLAUDE);
    const part = said([text("One.")], { usage: usage(7) });
    await ask("Go", scriptedLlm([{ ...part, rawStopReason: "pause_turn" }, part]));
    expect(await callsAndInput(session)).toEqual([[2, 14]]);
  });

  test("has an answer once, however often record fails", async () => {
    const { session, storage, heard } = setUp(GPT);
    await session.append({ role: "user", content: "Hi" });
    await session.prepare();
    const given = said([text("Yes.")], { usage: usage(7) });
    for (let failures = 0; failures < 2; failures++) {
      vi.spyOn(storage, "appendLog").mockRejectedValueOnce(new Error("Disk full"));
      await expect(session.record(given)).rejects.toThrow();
      expect(await callsAndInput(session)).toEqual([[1, 7]]);
    }
    await session.record(given);
    expect([await callsAndInput(session), heard.usage.length]).toEqual([[[1, 7]], 1]);
  });

  test("is not raised by pruning a cache that was bought for an hour", async () => {
    const contextPruning = { mode: "cache-ttl", ttl: "10m", keepLastAssistants: 1 };
    const { read, session, clock, heard } = setUp(CLAUDE, { config: { contextPruning } });
    for (const id of ["a", "b", "c"]) await read(id, 30_000);
    await session.append({ role: "user", content: "More" });
    clock.time += 15 * MINUTE;
    expect([(await session.prepare()).cacheLife, heard.prune.length]).toEqual([60 * MINUTE, 0]);
    clock.time += 61 * MINUTE;
    await session.prepare();
    expect(heard.prune).toHaveLength(1);
  });
});

test.each([
  ["a reply", true],
  ["the summary's call", false],
])("every summary owns up to text that was refused in %s, and search finds it", async (_, inReply) => {
  const filtered = async ({ messages }) => {
    if (!JSON.stringify(messages).includes("zebra")) return said([text("Goal: A good summary.")]);
    throw Object.assign(new Error("The content was blocked by the content filter"), { status: 400 });
  };
  const { session, ask } = setUp(GPT, { llm: filtered });
  for (const input of ["One", "Two", "A zebra"]) await ask(input, said([text(`Yes, ${input.length}.`)]));
  if (inReply) await ask("Go on", filtered);
  for (let round = 0; round < 2; round++) {
    expect((await session.compact()).summary).toContain("left out of this summary");
    await ask(`More ${round}`, said([text("Yes.")]));
  }
  expect(JSON.stringify(await session.search("zebra"))).toContain("A zebra");
});
