import fc from "fast-check";
import { anthropicLlm } from "threadkeep/anthropic";
import { scriptedLlm, strictProvider, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { chatServer } from "../../support/chat-server.js";
import { runExample } from "../../support/run-example.js";
import { tempDir } from "../../support/temp-dir.js";
import { args, base64, image, RUNS, storeAndResend, words } from "../openai/round-trip.js";
import { anthropicProtocol } from "../support/anthropic-protocol.js";
import { countBytes } from "../support/driver.js";
import { wireServer } from "../support/wire-server.js";
import { clientFor, makeLlm } from "./driver.js";

const text = (said) => ({ type: "text", text: said });
const hello = { role: "user", content: "Hello" };
const result = (toolCallId) => ({ role: "toolResult", toolCallId, content: [text("Found")] });
const request = (rest) => ({ model: "anthropic/claude-x", purpose: "reply", messages: [hello], ...rest });
const withoutBreakpoints = (value) =>
  JSON.parse(JSON.stringify(value, (key, v) => (key === "cache_control" ? undefined : v)));

async function setUp(options = {}) {
  const { baseURL, bodies } = await wireServer(
    anthropicProtocol,
    scriptedLlm(() => "Hi"),
  );
  return async (rest = {}) => {
    await makeLlm(baseURL, options)(request(rest));
    return bodies.at(-1);
  };
}

describe("the cache", () => {
  const frame = { system: "Be brief", tools: [{ name: "read" }] };
  const breakpointsIn = ({ tools = [], system = [], messages }) =>
    [...tools, ...system, ...messages.flatMap(({ content }) => content)].flatMap((block, at) =>
      block.cache_control ? `${at}:${block.cache_control.ttl}` : [],
    );

  test.each(["reply", "summary"])("a %s reads what the last request wrote, 60 blocks back", async (purpose) => {
    const send = await setUp();
    const ids = Array.from({ length: 30 }, (_, index) => `call_${index}`);
    const round = [toolCallAnswer(...ids.map((id) => toolCall("read", {}, id))), ...ids.map(result)];
    expect(breakpointsIn(await send(frame))).toEqual(["1:1h", "2:1h"]);
    const next = await send({ ...frame, purpose, messages: [hello, ...round] });
    expect(breakpointsIn(next)).toEqual(["1:1h", "2:1h", "62:1h"]);
  });

  test("stored breakpoints are not sent, and the lifetime can be chosen", async () => {
    const document = { type: "document", source: { type: "url", url: "a" }, cache_control: { type: "ephemeral" } };
    const body = await (await setUp({ cacheTtl: "5m" }))({
      messages: [{ role: "user", content: Array(5).fill(document) }],
    });
    expect(breakpointsIn(body)).toEqual(["4:5m"]);
  });

  test("nothing is written for a summary with its own prompt, or when caching is off", async () => {
    expect(breakpointsIn(await (await setUp())({ purpose: "summary", system: "Summarise" }))).toEqual([]);
    expect(breakpointsIn(await (await setUp({ cacheTtl: false }))(frame))).toEqual([]);
  });
});

describe("thinking", () => {
  const on = (budget_tokens) => ({ type: "enabled", budget_tokens });
  const off = { type: "disabled" };
  const thought = { type: "thinking", thinking: "Hm", thinkingSignature: "seal" };
  const loop = (...first) => [
    hello,
    { role: "assistant", content: [...first, toolCall("read", {}, "a")] },
    result("a"),
  ];

  test.each([
    ["no limit", {}, on(4000), 25_000],
    ["a loop that began with it", { messages: loop(thought), maxTokens: 5000 }, on(4000), 5000],
    ["a loop that lost it", { messages: loop(thought), thinkingDropped: true }, off, 21_000],
    ["a loop that began without it", { messages: loop() }, off, 21_000],
    ["a limit below the budget", { maxTokens: 3000 }, on(1500), 3000],
    ["no room", { maxTokens: 2000 }, off, 2000],
    ["a summary", { purpose: "summary", maxTokens: 5000 }, off, 5000],
    ["a summary on the cached prefix", { purpose: "summary", messages: loop(thought), maxTokens: 900 }, on(4000), 4900],
  ])("with a budget is made acceptable for %s", async (_, rest, thinking, max_tokens) => {
    const body = await (await setUp({ params: { thinking: on(4000) } }))(rest);
    expect([body.thinking, body.max_tokens]).toEqual([thinking, max_tokens]);
    if (thinking === off) expect(JSON.stringify(body)).not.toContain("seal");
  });

  test("that is adaptive stays on, and a long answer is streamed as the client demands", async () => {
    const send = await setUp({ params: { thinking: { type: "adaptive" } } });
    const body = await send({ messages: loop(), thinkingDropped: true, maxTokens: 64_000 });
    expect(body).toMatchObject({ thinking: { type: "adaptive" }, stream: true });
  });
});

test.each([
  ["end_turn", "stop"],
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "error"],
])("%s stops with %s, and the prompt's size is that of the last sampling", async (stop_reason, stopReason) => {
  const last = { type: "message", input_tokens: 10, cache_read_input_tokens: 70, cache_creation_input_tokens: 20 };
  const iterations = [{ type: "message", input_tokens: 80 }, last, { type: "compaction", input_tokens: 3 }];
  const body = { content: [text("Hi")], stop_reason, usage: { input_tokens: 90, output_tokens: 5, iterations } };
  const { baseURL } = await chatServer(() => ({ body }));
  expect(await anthropicLlm(clientFor(baseURL).beta)(request({}))).toMatchObject({
    stopReason,
    rawStopReason: stop_reason,
    usage: { input: 93, output: 5, prompt: 100 },
  });
});

test("a wrong client or option is refused at once", () => {
  expect(() => anthropicLlm({})).toThrow(/needs a client/);
  expect(() => makeLlm("http://127.0.0.1", { cacheTtl: "2h" })).toThrow(/cacheTtl/);
});

test("images, documents, signatures, citations and server tools return from storage as they came", async () => {
  let content = [];
  const { baseURL, bodies } = await chatServer(({ stream }) => {
    const answer = { content: content.map((block) => ({ ...block, thinkingSignature: block.signature })) };
    return stream
      ? { events: anthropicProtocol.events(answer).map(({ data }) => data) }
      : { body: { content, stop_reason: "tool_use" } };
  });
  const sample = fc.record({
    image,
    input: args,
    said: words,
    thinking: fc.string(),
    data: base64,
    stream: fc.boolean(),
  });
  const property = fc.asyncProperty(sample, async ({ image, input, said, thinking, data, stream }) => {
    content = [
      { type: "thinking", thinking, signature: data },
      { type: "redacted_thinking", data },
      { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} },
      { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [{ encrypted_content: data }] },
      { ...text(said), citations: [{ type: "char_location", cited_text: said }] },
      { type: "tool_use", id: "toolu_1", name: "read", input, caller: { type: "direct" } },
    ];
    const document = { type: "document", title: said, source: { type: "base64", media_type: "application/pdf", data } };
    await storeAndResend({ id: "anthropic/claude-x" }, makeLlm(baseURL, { stream }), [image, document]);
    const sent = [
      { type: "image", source: { type: "base64", media_type: image.mimeType, data: image.data } },
      document,
    ];
    expect(withoutBreakpoints(bodies.at(-1).messages)).toEqual([
      { role: "user", content: sent },
      { role: "assistant", content },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: sent }] },
    ]);
  });
  await fc.assert(property, RUNS);
});

test("the example streams its reply, and remembers it in its next run", async () => {
  const reply = scriptedLlm([toolCallAnswer(toolCall("clock", {})), "It is noon.", "Still noon."]);
  const provider = strictProvider({
    contextWindow: 200_000,
    api: "anthropic",
    think: true,
    countTokens: countBytes,
    reply,
  });
  const { origin } = new URL((await wireServer(anthropicProtocol, provider)).baseURL);
  const dir = tempDir();
  vi.stubEnv("ANTHROPIC_API_KEY", "test");
  expect((await runExample("anthropic.ts", "The time?", dir, origin)).trim()).toBe("It is noon.");
  expect((await runExample("anthropic.ts", "And now?", dir, origin)).trim()).toBe("Still noon.");
  expect(reply.requests[2].messages.map(({ role }) => role).join()).toBe("user,assistant,toolResult,assistant,user");
});
