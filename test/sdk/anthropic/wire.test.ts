import { expect, test } from "vitest";
import { answer, stubbed, text } from "./stub.js";

const hello = { role: "user", content: "Hello" };
async function send(rest = {}, options = {}) {
  const { llm, bodies } = stubbed(undefined, options);
  const got = await llm({ model: "anthropic/claude-sonnet-4-6", purpose: "reply", messages: [hello], ...rest });
  return { got, body: bodies[0] };
}
const marksIn = (body) => JSON.stringify(body).match(/"cache_control":\{[^}]*\}/g) ?? [];

const url = "https://example.com/a";
const note = { type: "text", text: expect.stringContaining("cannot be sent") };
test.each([
  [
    { mimeType: "application/pdf", data: "QQ==", filename: "a.pdf" },
    { type: "document", title: "a.pdf", source: { type: "base64", media_type: "application/pdf", data: "QQ==" } },
  ],
  [
    { mimeType: "application/pdf", url },
    { type: "document", source: { type: "url", url } },
  ],
  [
    { mimeType: "text/csv; charset=utf-8", data: btoa("a,b") },
    { type: "document", source: { type: "text", media_type: "text/plain", data: "a,b" } },
  ],
  [
    { mimeType: "image/png", url },
    { type: "image", source: { type: "url", url } },
  ],
  [{ mimeType: "audio/wav", data: "QQ==" }, note],
  [{ mimeType: "application/zip", data: "QQ==" }, note],
])("the file %j is sent in the API's form, in a result too", async (file, sent) => {
  const content = [{ type: "file", ...file }];
  const call = { role: "assistant", content: [{ type: "toolCall", id: "a", name: "read", arguments: {} }] };
  const messages = [{ role: "user", content }, call, { role: "toolResult", toolCallId: "a", content }];
  const { body } = await send({ messages }, { cacheTtl: false });
  expect([body.messages[0].content, body.messages[2].content[0].content]).toEqual([[sent], [sent]]);
});

test.each([
  ["claude-opus-5-5", {}, {}, 21_000, false],
  ["claude-opus-5-5", {}, { stream: true }, 32_000, true],
  ["claude-opus-5-5", { answerRoom: 12_000 }, {}, 12_000, false],
  ["claude-3-haiku-20240307", {}, {}, 4096, false],
  ["claude-opus-4-20250514", {}, { params: { thinking: { type: "enabled", budget_tokens: 20_000 } } }, 32_000, true],
  ["claude-opus-4-1@20250805", {}, {}, 21_000, true],
  ["deepseek-chat", {}, {}, 8192, false],
])("%s with %j and %j may write %i tokens", async (name, rest, options, max_tokens, stream) => {
  expect((await send({ model: `anthropic/${name}`, ...rest }, options)).body).toMatchObject({ max_tokens, stream });
});

test("a summary has no tool parameters, unless it needs the tools for the cache", async () => {
  const params = {
    tools: [{ type: "web_search_20250305", name: "web_search" }],
    tool_choice: { type: "any" },
    mcp_servers: [],
    context_management: { edits: [{ type: "compact_20260112" }] },
    output_config: { effort: "low", format: { type: "json_schema", schema: {} } },
  };
  const { body } = await send({ purpose: "summary" }, { params });
  expect(Object.keys(params).filter((name) => name in body)).toEqual(["output_config"]);
  expect(body.output_config).toEqual({ effort: "low" });
  const cached = (await send({ purpose: "summary", tools: [{ name: "read" }] }, { params })).body;
  expect([cached.tools.length, cached.tool_choice]).toEqual([2, undefined]);
});

test("the cache lives as long as the request asks, and the host's marks give way", async () => {
  const cache_control = { type: "ephemeral" };
  const params = { cache_control, tools: ["a", "b", "c"].map((name) => ({ name, cache_control })) };
  const found = { type: "search_result", source: "a", content: [{ ...text("a"), cache_control }] };
  const rest = { cacheLife: 300_000, messages: [{ role: "user", content: [found, text("Hi")] }] };
  const { got, body } = await send(rest, { params });
  expect(marksIn(body)).toEqual(Array(2).fill('"cache_control":{"type":"ephemeral","ttl":"5m"}'));
  expect(got.cacheLife).toBeUndefined();
  expect((await send(rest, { cacheTtl: "1h" })).got.cacheLife).toBe(3_600_000);
  expect((await send(rest, { cacheTtl: false })).got.cacheLife).toBe(0);
});

test.each([false, true])("usage is what was billed, beside the prompt's size (stream: %s)", async (stream) => {
  const usageOf = async (usage, rest = {}) => {
    const { llm } = stubbed(() => answer([text("Hi")], "end_turn", usage, rest), { stream });
    return (await llm({ model: "anthropic/claude-x", purpose: "reply", messages: [hello] })).usage;
  };
  const iterations = [
    { type: "compaction", input_tokens: 1000, output_tokens: 90 },
    { type: "message", input_tokens: 50, output_tokens: 10 },
  ];
  expect(await usageOf({ iterations })).toMatchObject({ input: 1050, output: 100, prompt: 50 });
  expect(await usageOf({ server_tool_use: { web_search_requests: 2 } })).toMatchObject({ input: 50, prompt: 0 });
  const context_management = { applied_edits: [{ type: "clear_tool_uses_20250919", cleared_input_tokens: 9 }] };
  expect(await usageOf({}, { context_management })).toMatchObject({ prompt: 50 });
  expect(await usageOf({ server_tool_use: { web_search_requests: 0 } })).not.toHaveProperty("prompt");
});
