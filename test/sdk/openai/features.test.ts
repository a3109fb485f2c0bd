import { Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, run } from "@openai/agents";
import OpenAI from "openai";
import { memoryStorage, toolCallsOf } from "threadkeep";
import { openaiLlm, openaiResponsesLlm } from "threadkeep/openai";
import { agentsLlm, ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";
import { describe, expect, test } from "vitest";
import { manager, toolOf } from "../openai-agents/stage.js";

/** The real client over a fetch that answers with `serve(body, nth)`. A list is sent as a stream. */
function stub(serve) {
  const bodies = [];
  const fetch = async (_url, init) => {
    const answer = serve(JSON.parse(init.body), bodies.push(JSON.parse(init.body)));
    if (answer instanceof Response) return answer;
    if (!Array.isArray(answer)) return Response.json(answer);
    const events = answer.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
    return new Response(events, { headers: { "content-type": "text/event-stream" } });
  };
  return { client: new OpenAI({ apiKey: "none", baseURL: "http://127.0.0.1:1/v1", fetch, maxRetries: 0 }), bodies };
}

function completion({ stream }, message, usage = undefined, deltas = [message]) {
  const end = { index: 0, finish_reason: message.tool_calls ? "tool_calls" : "stop" };
  if (!stream) return { id: "c", choices: [{ ...end, message: { role: "assistant", ...message } }], usage };
  return [...deltas.map((delta) => ({ id: "c", choices: [{ index: 0, delta }] })), { choices: [end], usage }];
}

const call = { index: 0, id: "call_1", type: "function", function: { name: "clock", arguments: "{}" } };
const said = { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: "Done" }] };
const response = (output, input_tokens = 50) => ({
  status: "completed",
  output,
  usage: { input_tokens, output_tokens: 5, output_tokens_details: { reasoning_tokens: 3 } },
});
const hello = { role: "user", content: "Hello" };

/** A conversation whose every turn is a tool loop, through the `Llm` or through the Agents SDK. */
function conversation(through, id, client, { stream = false, api = undefined } = {}) {
  const sessions = manager({ storage: memoryStorage(), model: { id, api, contextWindow: 100_000 } });
  const Model = api ? OpenAIResponsesModel : OpenAIChatCompletionsModel;
  const model = threadkeepModel(new Model(client, id.slice(id.indexOf("/") + 1)));
  const agent = new Agent({ name: "Clerk", instructions: "Help.", model, tools: [toolOf("clock", () => "Noon")] });
  const llm = (api ? openaiResponsesLlm : openaiLlm)(client, { stream });
  const byAgent = async (options) => {
    const result = await run(agent, "Go", { ...options, stream });
    if (stream) for await (const _ of result);
    return result;
  };
  const byStep = async (session) => {
    for (;;) {
      const calls = toolCallsOf(await session.step(llm, { system: "Help.", tools: [{ name: "clock" }] }));
      if (calls.length === 0) return;
      for (const { id } of calls) await session.append({ role: "toolResult", toolCallId: id, content: "Noon" });
    }
  };
  return {
    say: () =>
      through === "Llm" ? sessions.turn("k", "Go", byStep) : new ThreadkeepSession(sessions, "k").turn("Go", byAgent),
    stored: async () => (await sessions.open("k").history()).flatMap((entry) => entry.message ?? []),
  };
}

describe.each([
  ["Llm", false],
  ["Llm", true],
  ["Agents SDK", false],
  ["Agents SDK", true],
])("Chat Completions through the %s, streaming: %s", (through, stream) => {
  async function loop(id, first, usage = undefined, deltas = undefined) {
    const { client, bodies } = stub((body, nth) =>
      nth === 1 ? completion(body, first, usage, deltas) : completion(body, { content: "Done" }),
    );
    const chat = conversation(through, id, client, { stream });
    await chat.say();
    return { ...chat, bodies, replayed: bodies[1].messages[2] };
  }

  test("Gemini gets its signature back", async () => {
    const extra_content = { google: { thought_signature: "SIG" } };
    const { replayed } = await loop("google/gemini-3-flash", { tool_calls: [{ ...call, extra_content }] });
    expect(replayed.tool_calls[0].extra_content).toEqual(extra_content);
  });

  test("DeepSeek gets an empty reasoning_content back", async () => {
    const { replayed } = await loop("deepseek/deepseek-v4", { reasoning_content: "", tool_calls: [call] });
    expect(replayed.reasoning_content).toBe("");
  });

  test("Claude on OpenRouter gets its details and moving marks, and its bill is kept", async () => {
    const head = { type: "reasoning.text", index: 0, format: "anthropic-claude-v1" };
    const sealed = { type: "reasoning.encrypted", data: "SEALED", index: 1 };
    const reasoning_details = [{ ...head, text: "Hm, so.", signature: "SIG" }, sealed];
    const pieces = [{ ...head, text: "Hm," }, { ...head, text: " so." }, { ...head, signature: "SIG" }, sealed];
    const prompt_tokens_details = { cached_tokens: 20, cache_write_tokens: 70 };
    const { replayed, say, bodies, stored } = await loop(
      "openrouter/anthropic/claude-sonnet-4.5",
      { reasoning_details, tool_calls: [call] },
      { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details, cost: 0.25 },
      [...pieces.map((piece) => ({ reasoning_details: [piece] })), { tool_calls: [call] }],
    );
    expect(replayed.reasoning_details).toEqual(reasoning_details);
    await say();
    const marked = bodies[2].messages.map((message) => JSON.stringify(message).includes("cache_control"));
    expect(marked).toEqual([true, false, false, true, false, true]);
    const bare = (messages) =>
      JSON.stringify(messages, (name, value) => (name === "cache_control" ? undefined : value));
    expect(bare(bodies[2].messages.slice(0, 4))).toBe(bare(bodies[1].messages));
    expect((await stored())[1].usage).toMatchObject({
      input: 10,
      cacheRead: 20,
      cacheWrite: 70,
      cost: { total: 0.25 },
    });
    expect(JSON.stringify(await stored())).not.toContain("cache_control");
  });

  test.each([
    ["moonshot/kimi-k2.5", true, 3],
    ["own/thinker", true, 4],
    ["groq/kimi-k2", false, 4],
  ])("%s, which wants reasoning_content: %s, is refused at most once", async (id, wants, count) => {
    const { client, bodies } = stub((body, nth) => {
      if (body.messages.some((message) => message.tool_calls && Boolean(message.reasoning_content) !== wants))
        return Response.json({ error: { message: "Bad reasoning_content" } }, { status: 400 });
      return completion(body, nth === 1 ? { tool_calls: [call] } : { content: "Done" });
    });
    const { say } = conversation(through, id, client, { stream });
    await say();
    await say();
    expect(bodies).toHaveLength(count);
  });
});

describe.each(["Llm", "Agents SDK"])("Responses through the %s", (through) => {
  const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "SEALED" };
  const image = { type: "image_generation_call", id: "ig_1", status: "completed", result: "AQID" };
  async function replay(output) {
    const { client, bodies } = stub((_, nth) => response(nth === 1 ? output : [said]));
    const { say, stored } = conversation(through, "openai/gpt-5", client, { api: "openai-responses" });
    await say();
    await say();
    return { body: bodies[1], answer: (await stored())[1] };
  }

  test("a made image goes back with its data, and the usage is not the prompt's size", async () => {
    const { body, answer } = await replay([reasoning, { ...image, action: "generate" }, said]);
    expect(body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
    expect(body.input[2]).toEqual(image);
    expect(answer.usage).toMatchObject({ input: 50, prompt: 0 });
  });

  test.each([
    ["reasoning that is not encrypted", [{ ...reasoning, encrypted_content: null }, image, said]],
    ["an image that failed", [reasoning, { ...image, id: "ig_0", status: "failed", result: null }, image, said]],
  ])("after %s no id is sent, and the image still is", async (_, output) => {
    const { body } = await replay(output);
    expect(body.input.filter(({ id }) => id)).toEqual([]);
    expect(JSON.stringify(body.input)).toContain("base64,AQID");
  });

  test("a compaction item goes back whatever became of the reasoning", async () => {
    const item = { type: "compaction", id: "cmp_1", encrypted_content: "SUMMARY" };
    const { body } = await replay([{ ...item, created_by: "server" }, { ...reasoning, encrypted_content: null }, said]);
    expect(body.input).toContainEqual(item);
  });
});

test("the output of /responses/compact replaces the input from then on, and is billed", async () => {
  const window = [hello, { type: "compaction", id: "cmp_1", encrypted_content: "SUMMARY" }].map((item) => ({
    type: "message",
    ...item,
  }));
  const { client, bodies } = stub((_, nth) => (nth === 1 ? response(window, 900) : response([said])));
  const llm = openaiResponsesLlm(client, { compact: ({ messages }) => messages.length === 1 });
  const old = { role: "user", content: "Old" };
  const answer = await llm({ model: "openai/gpt-5", purpose: "reply", messages: [old] });
  await llm({ model: "openai/gpt-5", purpose: "reply", messages: [old, answer, hello] });
  expect(answer.usage).toMatchObject({ input: 950, output: 10, prompt: 50 });
  expect([bodies[1].input, bodies[2].input.slice(0, 2)]).toEqual([window, window]);
});

const params = { tools: [{ type: "web_search" }], tool_choice: "required", parallel_tool_calls: false, seed: 1 };
const settings = { toolChoice: "required", providerData: params };

describe.each([
  ["openaiLlm", (client) => openaiLlm(client, { params }), true],
  ["openaiResponsesLlm", (client) => openaiResponsesLlm(client, { params }), false],
  ["agentsLlm for Chat", (client, name) => agentsLlm(new OpenAIChatCompletionsModel(client, name), settings), true],
  ["agentsLlm for Responses", (client, name) => agentsLlm(new OpenAIResponsesModel(client, name), settings), false],
])("%s", (_, llmOf, isChat) => {
  async function sent(request, name = "gpt-5") {
    const { client, bodies } = stub((body) => (isChat ? completion(body, { content: "Done" }) : response([said])));
    await llmOf(client, name)({ model: `openai/${name}`, purpose: "summary", messages: [hello], ...request });
    return bodies[0];
  }

  test("a summary has no tool parameters, and a hash for a cache key", async () => {
    const { tools = [], tool_choice, parallel_tool_calls, seed, prompt_cache_key } = await sent({ key: "dm:+358" });
    expect([tools, tool_choice, parallel_tool_calls, seed]).toEqual([[], undefined, undefined, 1]);
    expect(prompt_cache_key).toMatch(/^[\da-f]{32}$/);
  });

  test("files are sent from users and tools, or named if they cannot be", async () => {
    const content = [
      { type: "file", mimeType: "application/pdf", data: "UERG" },
      { type: "file", mimeType: "audio/mpeg", data: "TVAz" },
      { type: "file", mimeType: "text/csv", data: btoa("a,b") },
      { type: "file", mimeType: "image/png", url: "https://example.com/a.png" },
      { type: "file", mimeType: "video/mp4", data: "TVA0" },
    ];
    const asks = { role: "assistant", content: [{ type: "toolCall", id: "c", name: "read", arguments: {} }] };
    const messages = [{ role: "user", content }, asks, { role: "toolResult", toolCallId: "c", content }];
    const wire = JSON.stringify(await sent({ messages }, "gpt-6.3-astra"));
    for (const piece of ["pdf;base64,UERG", "file.pdf", "TVAz", "a,b", "example.com/a.png", "[video content"])
      expect(wire.split(piece), piece).toHaveLength(3);
    expect(JSON.stringify(await sent({ messages })).includes("TVAz"), "gpt-5 is sent audio").toBe(isChat);
  });
});
