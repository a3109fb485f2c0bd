import { classifyProviderError, hygieneRulesFor, makeValid } from "threadkeep";
import { expect, test } from "vitest";
import { chatServer } from "../../support/chat-server.js";
import { makeLlm } from "./responses-driver.js";

const hello = { role: "user", content: "Hello" };
const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "secret" };
const said = { type: "message", id: "msg_1", phase: "commentary", content: [{ type: "output_text", text: "Wait" }] };
const call = { type: "function_call", id: "fc_1", call_id: "call_1", name: "read", arguments: "{}" };

async function setUp(response) {
  const { baseURL, bodies } = await chatServer(() => ({ body: { status: "completed", output: [said], ...response } }));
  const ask = (rest = {}) => makeLlm(baseURL)({ model: "openai/gpt-5", purpose: "reply", messages: [hello], ...rest });
  return { ask, bodies };
}

test.each([
  ["is another model's", reasoning, { id: "openai/o3", api: "openai-responses" }],
  ["is another model's, under the rules of Chat Completions", reasoning, { id: "openai/o3" }],
  ["came without its encrypted content", { ...reasoning, encrypted_content: null }, { id: "any/gpt-5" }],
])("where reasoning %s, items lose their ids and keep their phase", async (_, item, model) => {
  const { ask, bodies } = await setUp({ output: [item, said, call] });
  const result = {
    role: "toolResult",
    toolCallId: "call_1|fc_1",
    content: [{ type: "text", text: "No" }],
    isError: true,
  };
  await ask({ messages: makeValid([hello, await ask(), result], hygieneRulesFor(model)) });
  expect(bodies[1].input.slice(1)).toEqual([
    { role: "assistant", content: "Wait", phase: "commentary" },
    { type: "function_call", call_id: "call_1", name: "read", arguments: "{}" },
    { type: "function_call_output", call_id: "call_1", output: "[Tool error]\nNo" },
  ]);
});

test.each([
  ["max_output_tokens", "length"],
  ["content_filter", "error"],
])("an answer cut short by %s stops with %s, and cached tokens count once", async (reason, stopReason) => {
  const usage = {
    input_tokens: 100,
    output_tokens: 5,
    input_tokens_details: { cached_tokens: 70, cache_write_tokens: 20 },
  };
  const { ask } = await setUp({ status: "incomplete", incomplete_details: { reason }, usage });
  expect(await ask()).toMatchObject({
    stopReason,
    rawStopReason: reason,
    usage: { input: 10, cacheRead: 70, cacheWrite: 20 },
  });
});

test("a response that failed for its size is recognised as an overflow", async () => {
  const error = { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." };
  const { ask } = await setUp({ status: "failed", error });
  expect(classifyProviderError(await ask().catch((reason) => reason)).kind).toBe("tokens");
});
