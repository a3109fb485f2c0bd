import { expect, test } from "vitest";
import { chat, converse, gemini, type Provider, response, said, served } from "./providers.js";
import { stage } from "./stage.js";

const toolCall = (rest = {}) => ({
  id: "a",
  type: "function",
  function: { name: "lookup", arguments: '{"query":"x"}' },
  ...rest,
});

/** The second turn's request, after the provider has given `first`. */
async function replayed(provider: Provider, first: object, name?: string, settings = {}) {
  const { model, body, sent } = served(provider, [first], name);
  const { say } = stage(false);
  for (const words of ["One.", "Two."]) await say(words, { model, ...settings });
  return { body: body(), sent: sent() };
}

test("OpenRouter's reasoning_details come back whole, and go with the thinking", async () => {
  const format = "anthropic-claude-v1";
  const reasoning_details = [
    { type: "reasoning.text", text: "Hm.", signature: "one", format },
    { type: "reasoning.encrypted", data: "two", format },
  ];
  for (const tool_calls of [undefined, [toolCall()]]) {
    const { model, body, sent } = served("openrouter", [chat({ reasoning_details, tool_calls })]);
    const { say } = stage(false, [], { id: "openrouter/anthropic/claude-sonnet-4.5" });
    for (const words of ["One.", "Two."]) await say(words, { model });
    expect(body().messages[1].reasoning_details).toEqual(reasoning_details);
    await say("Three.", { model }, { model: { id: "openrouter/anthropic/claude-opus-4.5", contextWindow: 100_000 } });
    expect(sent()).not.toContain("reasoning_details");
  }
});

test("Bedrock's redactedContent comes back", async () => {
  const content = [{ reasoningContent: { redactedContent: "aGlkZGVu" } }, { text: "Ok." }];
  expect((await replayed("bedrock", converse(content))).body.messages[1].content).toEqual(content);
});

test("Gemini's signatures come back through either API", async () => {
  const part = { functionCall: { name: "lookup", args: { query: "x" } }, thoughtSignature: "sig" };
  expect((await replayed("google", gemini([part]))).body.contents[1].parts).toMatchObject([part]);
  const tool_calls = [toolCall({ extra_content: { google: { thought_signature: "sig" } } })];
  expect((await replayed("compatible", chat({ tool_calls }), "gemini-3")).body.messages[1]).toMatchObject({
    tool_calls,
  });
});

test.each([
  ["deepseek-reasoner", "", ""],
  ["kimi-k2.5", undefined, " "],
  ["kimi-k2.5", "Hm.", "Hm."],
  ["qwen", undefined, undefined],
])("%s: a call with the reasoning %j is sent with %j", async (name, reasoning_content, expected) => {
  const { body } = await replayed("compatible", chat({ reasoning_content, tool_calls: [toolCall()] }), name);
  expect(body.messages[1].reasoning_content).toBe(expected);
});

test.each([
  ["kimi-k2", [true, false, false]],
  ["own-thinker", [false, true, true]],
])("%s: a refusal that names reasoning_content corrects the guess", async (name, expected) => {
  const refusal = Response.json({ error: { message: "reasoning_content" } }, { status: 400 });
  const { model, bodies } = served("compatible", [chat({ tool_calls: [toolCall()] }), refusal], name);
  const { say } = stage(false);
  for (const words of ["One.", "Two."]) await say(words, { model });
  expect(bodies.slice(1).map((body) => body.includes("reasoning_content"))).toEqual(expected);
});

test.each([undefined, true])("no request names an item that OpenAI has to hold, with store: %s", async (store) => {
  const summary = ["A", "B"].map((text) => ({ type: "summary_text", text }));
  const output = [
    { type: "reasoning", id: "rs_0", summary: [] },
    { type: "web_search_call", id: "ws_1", status: "completed", action: { type: "search", query: "sleet" } },
    { type: "file_search_call", id: "fs_1", status: "completed", queries: ["handbook"], results: null },
    { type: "reasoning", id: "rs_1", summary, encrypted_content: "secret" },
    said,
  ];
  const { body, sent } = await replayed("responses", response(output), "gpt-5", {
    providerOptions: { openai: { store } },
  });
  expect(body).toMatchObject({ store: store ?? false, include: ["reasoning.encrypted_content"] });
  expect(sent).not.toMatch(/item_reference|rs_0/);
  expect(sent.match(/sleet|handbook|secret|Ok\./g)).toEqual(["sleet", "handbook", "secret", "Ok."]);
});

test("the provider's rules apply though the model's id names another", async () => {
  const { ask, body } = served("bedrock");
  const id = "call|with.other/characters";
  await ask({
    model: "anthropic/claude-sonnet-4-5",
    messages: [
      { role: "user", content: "Go." },
      { role: "assistant", content: [{ type: "toolCall", id, name: "look", arguments: {} }] },
      { role: "toolResult", toolCallId: id, toolName: "look", content: [{ type: "text", text: "Found." }] },
      { role: "user", content: "And?" },
    ],
  });
  expect(body().messages).toHaveLength(5);
  expect(body().messages[1].content[0].toolUse.toolUseId).toMatch(/^\w{9}$/);
  expect(body().toolConfig.tools).toHaveLength(1);
});

test.each([
  [
    "anthropic",
    { anthropic: { thinking: { type: "enabled", budgetTokens: 2000 } } },
    { max_tokens: 3000, thinking: { budget_tokens: 2000 } },
  ],
  [
    "anthropic",
    { anthropic: { thinking: { type: "enabled", budgetTokens: 8000 } } },
    { max_tokens: 3000, thinking: { type: "disabled" } },
  ],
  [
    "bedrock",
    { bedrock: { reasoningConfig: { type: "enabled", budgetTokens: 2000 } } },
    { inferenceConfig: { maxTokens: 3000 } },
  ],
  [
    "google",
    { google: { thinkingConfig: { thinkingBudget: 8000 } } },
    { generationConfig: { thinkingConfig: { thinkingBudget: 1500 } } },
  ],
  [
    "openrouter",
    { openrouter: { reasoning: { max_tokens: 8000 } } },
    { max_tokens: 3000, reasoning: { max_tokens: 1500 } },
  ],
] as const)("%s: the limit stays above the budget in %j", async (provider, providerOptions, expected) => {
  const { ask, body } = served(provider);
  await ask({ maxTokens: 3000 }, { providerOptions });
  expect(body()).toMatchObject(expected);
});
