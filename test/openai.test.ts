import OpenAI from "openai";
import { classifyProviderError } from "threadkeep";
import { openaiLlm } from "threadkeep/openai";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { chatServer, completion } from "./support/chat-server.js";

const hello = { role: "user", content: "Hello" };
const image = { type: "image", data: "AAAA", mimeType: "image/png" };
const imagePart = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
const text = (words) => ({ type: "text", text: words });
const wireCall = (id, args) => ({ id, type: "function", function: { name: "read", arguments: args } });
const request = (rest) => ({ model: "local/x", purpose: "reply", messages: [hello], ...rest });

async function setUp(reply = completion({ content: "Hi" }), options = {}) {
  const { baseURL, bodies } = await chatServer(typeof reply === "function" ? reply : () => reply);
  const llm = openaiLlm(new OpenAI({ baseURL, apiKey: "test", maxRetries: 0 }), options);
  return { ask: (rest = {}) => llm(request(rest)), bodies };
}

describe("the request", () => {
  const uncut = { id: "context-compression", enabled: false };
  test.each([
    ["local/x", {}, { model: "x", max_tokens: 9 }],
    ["x", { params: { temperature: 0, model: "y" } }, { model: "x", max_tokens: 9, temperature: 0 }],
    ["openai/gpt-5", {}, { model: "gpt-5", max_completion_tokens: 9 }],
    ["openrouter/openai/gpt-4o", {}, { model: "openai/gpt-4o", max_tokens: 9, plugins: [uncut] }],
    ["Qwen/Qwen3", { model: (id) => id }, { model: "Qwen/Qwen3", max_tokens: 9 }],
    ["a/b", { model: "c", maxTokensField: "max_completion_tokens" }, { model: "c", max_completion_tokens: 9 }],
  ])("for %s with %j has the right model and limit", async (model, options, expected) => {
    const { ask, bodies } = await setUp(undefined, options);
    await ask({ model, maxTokens: 9, tools: [] });
    expect(bodies).toEqual([{ ...expected, messages: [hello], stream: false }]);
  });

  test("keeps a round's results together and sends their images after them", async () => {
    const { ask, bodies } = await setUp();
    await ask({
      system: "Be brief",
      tools: [{ name: "read" }],
      messages: [
        { role: "user", content: [image, { type: "file", file: { file_id: "f" } }, { type: "video" }] },
        toolCallAnswer(toolCall("read", { path: "a" }, "a"), toolCall("read", {}, "b")),
        { role: "toolResult", toolCallId: "a", content: [image], details: "private" },
        { role: "toolResult", toolCallId: "b", content: [text("gone")], isError: true },
      ],
    });
    expect(bodies[0].tools).toEqual([
      { type: "function", function: { name: "read", parameters: { type: "object", properties: {} } } },
    ]);
    expect(bodies[0].messages).toEqual([
      { role: "system", content: "Be brief" },
      {
        role: "user",
        content: [imagePart, { type: "file", file: { file_id: "f" } }, text(expect.stringMatching(/video/))],
      },
      { role: "assistant", content: null, tool_calls: [wireCall("a", '{"path":"a"}'), wireCall("b", "{}")] },
      { role: "tool", tool_call_id: "a", content: "(attached below)" },
      { role: "tool", tool_call_id: "b", content: "[Tool error] gone" },
      { role: "user", content: [text("Attached to result a:"), imagePart] },
    ]);
  });

  test.each(["reasoning_content", "reasoning"])("returns %s only to the provider that wrote it", async (field) => {
    const { ask, bodies } = await setUp(completion({ content: "Hi", [field]: "Hm" }));
    const messages = [hello, await ask(), hello];
    await ask({ messages });
    await ask({ messages, model: "other/y" });
    expect(bodies[1].messages[1]).toEqual({ role: "assistant", content: "Hi", [field]: "Hm" });
    expect(bodies[2].messages[1]).toEqual({ role: "assistant", content: "Hi" });
  });
});

describe("the answer", () => {
  test("cache-accounting: a 100k prompt with 90k cached adds up to 100k", async () => {
    const usage = { prompt_tokens: 100_000, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 90_000 } };
    const { ask } = await setUp(completion({ content: "Hi" }, "stop", usage));
    expect((await ask()).usage).toEqual({
      input: 10_000,
      cacheRead: 90_000,
      cacheWrite: 0,
      output: 5,
      totalTokens: 100_005,
    });
  });

  test.each([
    ['{"path":"a"}', "stop", { path: "a" }, "toolUse"],
    ["", "tool_calls", {}, "toolUse"],
    ["[1]", "tool_calls", { unparsedArguments: "[1]" }, "toolUse"],
    ["{path}", "tool_calls", { unparsedArguments: "{path}" }, "toolUse"],
    ['{"pa', "length", { unparsedArguments: '{"pa' }, "length"],
  ])("with arguments %j and finish reason %s loses nothing", async (raw, rawStopReason, args, stopReason) => {
    const { ask } = await setUp(completion({ content: null, tool_calls: [wireCall("a", raw)] }, rawStopReason));
    expect(await ask()).toMatchObject({ content: [toolCall("read", args, "a")], stopReason, rawStopReason });
  });

  test.each([
    [{ refusal: "No" }, "stop", "stop", "refusal"],
    [{ content: [text("No")] }, "model_length", "length", "model_length"],
    [{ content: "No" }, "content_filter", "error", "content_filter"],
  ])("%j that ends with %s keeps its text", async (message, reason, stopReason, rawStopReason) => {
    const { ask } = await setUp(completion(message, reason));
    expect(await ask()).toMatchObject({
      content: [text("No")],
      stopReason,
      rawStopReason,
      provider: "local",
      model: "x",
    });
  });
});

describe("failures", () => {
  const error = { type: "exceed_context_size_error", message: "No", n_prompt_tokens: 5000, n_ctx: 4096 };

  test.each([400, 200])("an overflow with status %i is recognised", async (status) => {
    const { ask } = await setUp({ status, body: { error } });
    const thrown = await ask().catch((reason) => reason);
    expect(thrown).toBeInstanceOf(status === 400 ? OpenAI.BadRequestError : Error);
    expect(classifyProviderError(thrown)).toEqual({ kind: "tokens", attempted: 5000, limit: 4096 });
  });

  test("an answer without choices names the likely cause", async () => {
    const { ask } = await setUp({ body: { choices: [] } });
    await expect(ask()).rejects.toMatchObject({ code: "INVALID_MESSAGE", message: expect.stringMatching(/baseURL/) });
  });

  test("an abort rejects with the signal's reason", async () => {
    const controller = new AbortController();
    const { ask } = await setUp(() => new Promise(() => controller.abort("stop")));
    await expect(ask({ signal: controller.signal })).rejects.toBe("stop");
  });

  test("a wrong client or a misspelt option is refused at once", async () => {
    expect(() => openaiLlm({})).toThrow(/needs a client/);
    await expect(setUp(undefined, { modle: "x" })).rejects.toThrow(/modle/);
  });
});
