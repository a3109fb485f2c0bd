import type { Llm } from "threadkeep";
import { aiSdkLlm } from "threadkeep/ai-sdk";
import { anthropicLlm } from "threadkeep/anthropic";
import { langchainLlm } from "threadkeep/langchain";
import { openaiLlm, openaiResponsesLlm } from "threadkeep/openai";
import { agentsLlm } from "threadkeep/openai-agents";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { exchanges, type HarnessOptions, harness } from "./support/harness.js";

type Call = () => never;
const chat = (call: Call, baseURL?: string) => ({ baseURL, chat: { completions: { create: call } } });
const sdk = (call: Call, modelId: string) =>
  ({ specificationVersion: "v3", provider: "hosted", modelId, supportedUrls: {}, doGenerate: call }) as never;

const FIXED: Record<string, (call: Call, name: string) => Llm> = {
  chat: (call, model) => openaiLlm(chat(call), { model }),
  responses: (call, model) => openaiResponsesLlm({ responses: { create: call } }, { model }),
  anthropic: (call, model) => anthropicLlm({ messages: { create: call, stream: call } }, { model }),
  aiSdk: (call, name) => aiSdkLlm(sdk(call, name)),
  langchain: (call, model) => langchainLlm({ model, invoke: call } as never),
  agents: (call, _model) => agentsLlm({ _model, getResponse: call } as never),
};

/** Whether a compaction under these settings reaches the stand-in for the SDK. */
async function reaches(make: (call: Call) => Llm, options: HarnessOptions): Promise<boolean> {
  const call = vi.fn((): never => {
    throw new Error("Reached.");
  });
  const model = { id: "hosted/big", contextWindow: 8000 };
  const { session } = harness({ model, llm: make(call), logger: { warn() {} }, ...options });
  await session.append(exchanges(2, 20));
  await expect(session.compact()).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
  return call.mock.calls.length > 0;
}

describe.each(Object.entries(FIXED))("%s, fixed to one model", (_, make) => {
  test.each([
    ["my-deployment", undefined, true],
    ["Small-4.5-20251001", "hosted/small-4-5", true],
    ["big", "ollama/llama3.1:8b", false],
    ["big", "hosted/small", false],
    ["big", "ollama/big", false],
  ])("named %s, asked for %s: %s", async (name, model, expected) => {
    expect(await reaches((call) => make(call, name), { compaction: { model } })).toBe(expected);
  });

  test("gets no notes that were meant for a local model", async () => {
    const memoryFlush = { model: "ollama/qwen3:8b" };
    const options = { workspace: "unwritten", compaction: { model: "ollama/qwen3:8b", memoryFlush } };
    expect(await reaches((call) => make(call, "big"), options)).toBe(false);
  });
});

test.each([
  ["https://api.openai.com/v1", "ollama/llama", false],
  ["https://api.openai.com/v1", "openai/gpt-4o-mini", true],
  ["https://llm.example.com/v1", "hosted/small", true],
  ["https://10.example.com/v1", "ollama/llama", false],
  ["http://127.0.0.1:11434/v1", "ollama/llama", true],
])("a client of %s, asked for %s: %s", async (url, model, expected) => {
  expect(await reaches((call) => openaiLlm(chat(call, url)), { compaction: { model } })).toBe(expected);
});

test("a function of the id serves any model", async () => {
  const options = { compaction: { model: "ollama/llama" } };
  expect(await reaches((call) => agentsLlm(() => ({ getResponse: call }) as never), options)).toBe(true);
  expect(await reaches((call) => openaiLlm(chat(call), { model: (id) => id }), options)).toBe(true);
});

describe("the row's override", () => {
  const override = { providerOverride: "other", modelOverride: "big" };
  const config = { models: { "other/big": { contextWindow: 50_000 } } };

  test("chooses the model of steps, status and summaries, also for a new manager", async () => {
    const { session, say, sent, storage } = harness({ config });
    await say("One");
    await session.update(override);
    await say("Two");
    expect(sent.map(({ model }) => model)).toEqual(["test/model", "other/big"]);
    expect(await harness({ config, storage }).session.status()).toMatchObject({
      model: "other/big",
      contextWindow: 50_000,
    });
    const next = harness({ config, storage });
    await next.session.compact();
    expect(next.summariser.requests[0].model).toBe("other/big");
    await session.update({ providerOverride: undefined, modelOverride: undefined });
    expect((await session.status()).model).toBe("test/model");
  });

  test("holds from the next step of a turn, and gives way to a step's own model", async () => {
    const { sessions, provider, sent } = harness({ config });
    await sessions.turn("chat", "Hello", async (session) => {
      await session.step(provider, { model: "named/one" });
      await session.update(override);
      expect((await session.status()).model).toBe("other/big");
      await session.step(provider);
      await session.step(provider, { model: "named/two" });
      expect((await session.status()).model).toBe("named/two");
    });
    expect(sent.map(({ model }) => model)).toEqual(["named/one", "other/big", "named/two"]);
  });

  test("is not answered by another model", async () => {
    const { session, sessions } = harness();
    await session.update(override);
    const llm = aiSdkLlm(sdk(() => expect.unreachable(), "model"));
    await expect(sessions.turn("chat", "Hi", (turn) => turn.step(llm))).rejects.toMatchObject({
      code: "INVALID_CONFIG",
    });
  });
});

test("a plugin that is not registered is reported once, at the first step, with no logger", async () => {
  const emitWarning = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => emitWarning.mockRestore());
  const known = harness({ compaction: { provider: "mine" } });
  known.sessions.registerCompactionProvider({ id: "mine", label: "Mine", summarize: async () => "Notes." });
  await known.say("One");
  const { say } = harness({ compaction: { provider: "missing" } });
  await say("One");
  await say("Two");
  expect(emitWarning.mock.calls).toEqual([[expect.stringContaining('"missing"'), "ThreadkeepWarning"]]);
});
