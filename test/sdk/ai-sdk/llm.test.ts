import { createAnthropic } from "@ai-sdk/anthropic";
import { MockLanguageModelV4 } from "ai/test";
import type { LlmRequest } from "threadkeep";
import { aiSdkLlm } from "threadkeep/ai-sdk";
import { expect, test } from "vitest";
import { OVERFLOW } from "./stage.js";

const request: LlmRequest = {
  model: "anthropic/claude-sonnet-4-5",
  system: "Be brief.",
  tools: [{ name: "lookup" }],
  messages: [{ role: "user", content: "Go." }],
  maxTokens: 3000,
  purpose: "reply",
  signal: new AbortController().signal,
};

test("the Anthropic provider's thinking, limits and usage cross in both directions", async () => {
  const content = [
    { type: "thinking", thinking: "", signature: "sig" },
    { type: "redacted_thinking", data: "hidden" },
    { type: "tool_use", id: "a", name: "lookup", input: { query: "x" } },
  ];
  const usage = { input_tokens: 7, output_tokens: 2, cache_read_input_tokens: 30, cache_creation_input_tokens: 4 };
  const bodies: Array<{ messages: Array<{ content: unknown }> }> = [];
  const anthropic = createAnthropic({
    apiKey: "unused",
    fetch: async (_, init) => {
      bodies.push(JSON.parse(String(init?.body)));
      return Response.json({ type: "message", id: "m", content, stop_reason: "tool_use", usage });
    },
  });
  const thinking = { type: "enabled", budgetTokens: 2000 };
  const llm = aiSdkLlm((id) => anthropic(id.split("/")[1]), { providerOptions: { anthropic: { thinking } } });
  const answer = await llm(request);
  expect(answer).toMatchObject({ stopReason: "toolUse", usage: { input: 7, output: 2, cacheRead: 30, cacheWrite: 4 } });
  await llm({
    ...request,
    messages: [...request.messages, answer, { role: "toolResult", toolCallId: "a", content: [] }],
  });
  expect(bodies[1]).toMatchObject({ max_tokens: 3000, system: [{ text: "Be brief." }], tools: [{ name: "lookup" }] });
  expect(bodies[1].messages[1].content).toEqual(content);
});

test("the provider's error is thrown unchanged", async () => {
  await expect(aiSdkLlm(new MockLanguageModelV4({ doGenerate: () => Promise.reject(OVERFLOW) }))(request)).rejects.toBe(
    OVERFLOW,
  );
});

test("what is no model is refused", () => {
  expect(() => aiSdkLlm({} as never)).toThrow(/needs a language model/);
});
