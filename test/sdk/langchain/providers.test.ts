import { AIMessage, HumanMessage, SystemMessage } from "@langchain/core/messages";
import {
  anthropicPromptCachingMiddleware,
  bedrockPromptCachingMiddleware,
  createMiddleware,
  initChatModel,
} from "langchain";
import type { Block, ModelMessage } from "threadkeep";
import { fromLangchainMessage, langchainLlm } from "threadkeep/langchain";
import { describe, expect, test, vi } from "vitest";
import { agentOn, bedrock, chat, claude, type Json, MODES, requestOf, responses, SAID, text } from "./providers.js";

const marksIn = (body: Json): string[] => JSON.stringify(body).match(/"(?:cache_control|cachePoint)":\{[^}]*\}/g) ?? [];
const CALL = { index: 0, id: "c1", type: "function", function: { name: "lookup", arguments: '{"query":"q"}' } };

describe("Claude's cache", () => {
  const point = { cachePoint: { type: "default" } };
  const marked = { ...text("Shared."), cache_control: { type: "ephemeral" } };
  const instructs = (content: Json[]) =>
    createMiddleware({
      name: "Instructs",
      wrapModelCall: (request, handler) => handler({ ...request, systemMessage: new SystemMessage({ content }) }),
    });

  test.each([
    ["Anthropic", () => claude(), [anthropicPromptCachingMiddleware({ minMessagesToCache: 1 })], [marked, marked]],
    ["Bedrock", () => bedrock(), [bedrockPromptCachingMiddleware()], [text("A"), point, text("B"), point]],
    ["OpenRouter", () => chat("anthropic/claude-sonnet-4.5"), [], [marked, marked]],
  ])("is on at %s, with four marks at most and one life", async (_name, make, caching, system) => {
    for (const [more, count] of [
      [[], 3],
      [[...caching, instructs([...system, text("Own.")])], 4],
    ] as const) {
      const provider = make();
      const { say, session } = agentOn(provider, "invoke", [...more]);
      for (let turn = 0; turn < 3; turn++) await say(fromLangchainMessage(new HumanMessage({ content: [marked] })));
      const marks = marksIn(provider.sent[2]);
      expect([marks.length, new Set(marks).size]).toEqual([count, 1]);
      expect(marksIn(await session.history())).toEqual([]);
    }
  });

  test("has the request's life, where the model offers it", async () => {
    const lives = [];
    for (const model of ["claude-opus-4-5-20251101", "claude-sonnet-4-20250514", "claude-3-haiku-20240307"]) {
      const provider = bedrock(undefined, { model: `anthropic.${model}-v1:0` });
      const { cacheLife } = await langchainLlm(provider.model)(requestOf({ cacheLife: 3_600_000 }));
      lives.push([cacheLife, marksIn(provider.sent[0]).map((mark) => mark.includes("1h"))]);
    }
    expect(lives).toEqual([
      [undefined, [true]],
      [300_000, [false]],
      [0, []],
    ]);
  });

  test("is on for a model that was given by name", async () => {
    const { sent, model } = claude();
    const named = await initChatModel("anthropic:claude-haiku-5-5", {
      apiKey: "none",
      clientOptions: model.clientOptions,
    });
    await agentOn({ model: named, id: "anthropic/claude-haiku-5-5" }).say();
    expect([marksIn(sent[0]).length, sent[0].max_tokens]).toEqual([2, 16_384]);
  });

  test("is not asked of a model that a middleware puts in Claude's place", async () => {
    const other = chat("gpt-4o");
    const swaps = createMiddleware({
      name: "Swaps",
      wrapModelCall: (request, handler) => handler({ ...request, model: other.model }),
    });
    await agentOn(bedrock(), "invoke", [swaps]).say();
    expect(marksIn(other.sent[0])).toEqual([]);
  });
});

describe("media", () => {
  const image = (data: string): Block => ({ type: "image", mimeType: "image/png", data });
  const pdf = (data: string): Block => ({ type: "file", mimeType: "application/pdf", filename: "a.b.pdf", data });
  const messages: ModelMessage[] = [
    { role: "user", content: [image("AAA1"), pdf("AAA2"), { type: "file", mimeType: "video/x-odd", data: "NONE" }] },
    {
      role: "assistant",
      content: [image("AAA3"), ...["c1", "c2"].map((id) => ({ type: "toolCall", id, name: "t", arguments: {} }))],
    },
    { role: "toolResult", toolCallId: "c1", content: [image("AAA4"), pdf("AAA5")] },
    { role: "toolResult", toolCallId: "c2", content: [text("Nothing.")] },
  ];

  test.each([
    ["Anthropic", () => claude(), /"media_type":"[\w/]+","data":"AAA(\d)"/g, "user assistant user user"],
    ["Bedrock", () => bedrock(), /"bytes":"AAA(\d)"/g, "user assistant user"],
    ["Chat", () => chat("gpt-4o"), /(?<!\\)"(?:url|file_data)":"[^"]+AAA(\d)"/g, "user assistant tool tool user"],
    ["Responses", () => responses(), /"(?:image_url|file_data)":"[^"]+AAA(\d)"/g, "user assistant user"],
  ])("reaches %s from users, answers and results", async (_name, make, native, roles) => {
    const { model, sent } = make();
    for (const _ of [1, 2]) await langchainLlm(model)(requestOf({ messages, tools: [{ name: "t" }] }));
    const wire = JSON.stringify(sent[0]);
    const list: Json[] = sent[0].messages ?? sent[0].input;
    expect([...wire.matchAll(native)].map(([, n]) => n).sort()).toEqual(["1", "2", "3", "4", "5"]);
    expect(list.flatMap(({ role }) => role ?? []).join(" ")).toBe(roles);
    expect(JSON.stringify(list.filter(({ role }) => role === "assistant" || role === "tool"))).not.toContain("AAA");
    expect(wire).toContain("[video/x-odd content");
    expect(sent[1]).toEqual(sent[0]);
  });
});

describe.each(MODES)("by %s", (mode) => {
  test("Claude's thinking, server tools and compaction go back whole, and every pass is billed", async () => {
    const content = [
      { type: "compaction", content: "So far.", encrypted_content: "E" },
      { type: "thinking", thinking: "Hm.", signature: "S" },
      { type: "redacted_thinking", data: "R" },
      { type: "server_tool_use", id: "srvtoolu_1", name: "web_fetch", input: { url: "u" } },
      { type: "web_fetch_tool_result", tool_use_id: "srvtoolu_1", content: { type: "web_fetch_result", url: "u" } },
      text("Done."),
    ];
    const iterations = [
      { type: "compaction", input_tokens: 900, output_tokens: 50 },
      { type: "message", input_tokens: 60, output_tokens: 5 },
      { type: "message", input_tokens: 20, cache_read_input_tokens: 60, output_tokens: 7 },
    ];
    const provider = claude([{ content, usage: { input_tokens: 80, output_tokens: 12, iterations } }, {}]);
    const { say, answers } = agentOn(provider, mode);
    expect((await say()).text).toBe("Done.");
    await say();
    expect((await answers())[0].usage).toMatchObject({ input: 980, cacheRead: 60, output: 62, prompt: 80 });
    expect(provider.sent[1].messages.find(({ role }: Json) => role === "assistant").content).toEqual(content);
  });

  test("a prompt that the provider has edited is told from ours", async () => {
    const context_management = { applied_edits: [{ type: "clear_tool_uses_20250919", cleared_input_tokens: 9 }] };
    const { say, answers } = agentOn(claude([{ context_management }, {}]), mode);
    await say();
    await say();
    expect((await answers()).map(({ usage }) => usage.prompt)).toEqual([90, undefined]);
  });

  test.each([
    ["none", /a@example.*Done/s],
    ["redact", /^Ask \[REDACTED_EMAIL\].*Done/s],
    ["block", /^$/],
  ] as const)("a paused answer is resumed, and a guardrail (%s) judges all of it", async (strategy, expected) => {
    const search = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "q" } };
    const found = { type: "web_search_tool_result", tool_use_id: search.id, content: [] };
    const content = [text("Ask a@example.com "), search];
    const provider = claude([{ content, stop_reason: "pause_turn" }, { content: [found, text("Done.")] }]);
    const guard = createMiddleware({
      name: "Guard",
      afterModel({ messages }) {
        const { id, text: said } = messages.at(-1) as AIMessage;
        if (strategy === "none" || !said.includes("@")) return undefined;
        if (strategy === "block") throw new Error("Blocked.");
        return { messages: [new AIMessage({ id, content: said.replace("a@example.com", "[REDACTED_EMAIL]") })] };
      },
    });
    const { say, session } = agentOn(provider, mode, [guard]);
    expect((await say().catch(() => ({ text: "" }))).text).toMatch(expected);
    expect(provider.sent[1].messages.at(-1).content).toEqual(content);
    const kept = JSON.stringify((await session.context()).messages);
    expect(kept.split("example")).toHaveLength(strategy === "none" ? 2 : 1);
  });

  test.skipIf(mode === "invoke")("Bedrock's stream gives its signature and its reason to stop", async () => {
    const provider = bedrock();
    const redacted = { redactedContent: Buffer.from("abc") };
    const deltas = [
      { reasoningContent: { text: "Hm." } },
      { reasoningContent: { signature: "S" } },
      { reasoningContent: redacted },
      { text: "Done." },
    ];
    async function* stream() {
      yield { messageStart: { role: "assistant" } };
      for (const [at, delta] of deltas.entries())
        yield { contentBlockDelta: { contentBlockIndex: Math.max(0, at - 1), delta } };
      for (const contentBlockIndex of [0, 1, 2]) yield { contentBlockStop: { contentBlockIndex } };
      yield { messageStop: { stopReason: "max_tokens" } };
    }
    const send = vi.spyOn(provider.model.client, "send").mockImplementation(async () => ({ stream: stream() }));
    const { say } = agentOn(provider, mode);
    expect((await say()).cutShort).toBe(true);
    await say();
    const { input } = send.mock.calls[1][0] as Json;
    const reasoningContent = { reasoningText: { text: "Hm.", signature: "S" } };
    expect(input.messages[1].content).toEqual([
      { reasoningContent },
      { reasoningContent: redacted },
      { text: "Done." },
    ]);
    expect(marksIn(input)).toHaveLength(3);
  });

  test("OpenRouter gets its reasoning_details", async () => {
    const piece = (fields: Json) => ({ type: "reasoning.text", index: 0, ...fields });
    const reasoning_details = [piece({ text: "Hm.", signature: "S" }), { type: "reasoning.encrypted", data: "E" }];
    const pieces = [piece({ text: "H" }), piece({ text: "m." }), piece({ signature: "S" }), reasoning_details[1]];
    const deltas = pieces.map((one) => ({ reasoning_details: [one] }));
    const provider = chat("x-ai/grok-4", [{ reasoning_details, deltas, tool_calls: [CALL] }, {}]);
    await agentOn(provider, mode).say();
    expect(provider.sent[1].messages[2].reasoning_details).toEqual(reasoning_details);
  });

  test("Gemini gets its signature", async () => {
    const extra_content = { google: { thought_signature: "S" } };
    const provider = chat("gemini-3-pro", [{ tool_calls: [{ ...CALL, extra_content }] }, {}]);
    await agentOn(provider, mode).say();
    expect(provider.sent[1].messages[2].tool_calls[0].extra_content).toEqual(extra_content);
  });

  test.each([
    ["deepseek-reasoner", "Hm.", "Hm."],
    ["alias", "", ""],
    ["kimi-k2.5", undefined, ""],
    ["gpt-4o", undefined, undefined],
  ])("%s, having said %j, gets reasoning_content %j", async (name, reasoning_content, expected) => {
    const provider = chat(name, [{ reasoning_content, tool_calls: [CALL] }, {}]);
    await agentOn(provider, mode).say();
    expect(provider.sent[1].messages[2].reasoning_content).toBe(expected);
  });

  test("OpenAI gets back the items that stand alone, and none that it would have to look up", async () => {
    const reasoning = { type: "reasoning", id: "rs_1", summary: [] };
    const whole = [
      { type: "compaction", id: "cmp_1", encrypted_content: "C" },
      { ...reasoning, encrypted_content: "E" },
      { type: "web_search_call", id: "ws_1", status: "completed" },
      SAID,
    ];
    const provider = responses([whole, [{ ...reasoning, id: "rs_held" }, SAID], [SAID]]);
    const { say, answers } = agentOn(provider, mode);
    for (const _ of [1, 2, 3]) await say();
    const { input, include } = provider.sent[2];
    expect(include).toEqual(["reasoning.encrypted_content"]);
    expect(input.filter(({ id }: Json) => id)).toEqual(whole);
    expect(input.filter(({ role }: Json) => role === "assistant")).toHaveLength(2);
    const [first] = await answers();
    expect([first.content[0], first.usage.prompt]).toEqual([whole[0], 0]);
  });
});

test("a model that does not reason is not asked for encrypted reasoning", async () => {
  const { model, sent } = responses(undefined, "gpt-4.1");
  await langchainLlm(model)(requestOf());
  expect(sent[0].include).toBeUndefined();
});

test("a raw copy of an answer is not kept once its text is rewritten", () => {
  const message = new AIMessage({ content: "Redacted.", response_metadata: { output: [SAID] } });
  expect(JSON.stringify(fromLangchainMessage(message))).not.toContain("Done.");
});

test("Bedrock gets its redacted and wordless reasoning", async () => {
  const content = [
    { reasoningContent: { redactedContent: "YWJj" } },
    { reasoningContent: { reasoningText: { text: "", signature: "S" } } },
    { toolUse: { toolUseId: "c1", name: "lookup", input: { query: "q" } } },
  ];
  const provider = bedrock([content, [{ text: "Done." }]]);
  const { say, answers } = agentOn(provider);
  await say();
  expect(provider.sent[1].messages[1].content).toEqual(content);
  expect((await answers())[0].content[0]).toMatchObject({ type: "thinking", redacted: true });
});

test.each([
  [{ maxTokens: 12_000 }, 12_000, 10_000],
  [{ maxTokens: 6000 }, 6000, 3000],
  [{ maxTokens: 500 }, 1524, 1024],
  [{ maxTokens: 2000, purpose: "summary" }, 12_000, 10_000],
  [{ maxTokens: 9000, purpose: "summary" }, 16_000, 10_000],
] as const)("with %j the limit is %i and the thinking budget %i", async (fields, limit, budget) => {
  const thinking = { type: "enabled", budget_tokens: 10_000 };
  const providers = [
    claude(undefined, { maxTokens: 16_000, thinking }),
    claude(undefined, { invocationKwargs: { max_tokens: 16_000, thinking } }),
    bedrock(undefined, { maxTokens: 16_000, additionalModelRequestFields: { thinking } }),
    chat("anthropic/claude", undefined, { maxTokens: 16_000, modelKwargs: { reasoning: { max_tokens: 10_000 } } }),
  ];
  for (const { model, sent } of providers) {
    await langchainLlm(model)(requestOf(fields));
    const [body] = sent;
    expect(body.max_tokens ?? body.inferenceConfig.maxTokens).toBe(limit);
    expect(body.reasoning?.max_tokens ?? (body.additionalModelRequestFields ?? body).thinking.budget_tokens).toBe(
      budget,
    );
  }
});

test("tool parameters stay off a summary call", async () => {
  const tools = [{ type: "web_search_20250305", name: "web_search" }];
  const contextManagement = { edits: [{ type: "compact_20260112" }] };
  const modelKwargs = {
    tools,
    tool_choice: "auto",
    parallel_tool_calls: false,
    response_format: { type: "json_object" },
  };
  const providers = [
    claude(undefined, { invocationKwargs: { tools }, contextManagement }),
    chat("m", undefined, { modelKwargs }),
  ];
  for (const { model, sent } of providers) {
    for (const purpose of ["reply", "summary"] as const) await langchainLlm(model)(requestOf({ purpose }));
    expect(sent.map((body) => /tool|context_management|format|cache_control/.test(JSON.stringify(body)))).toEqual([
      true,
      false,
    ]);
  }
});
