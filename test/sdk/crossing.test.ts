import type { Llm, ModelMessage } from "threadkeep";
import { generateTurn } from "threadkeep/ai-sdk";
import { anthropicLlm } from "threadkeep/anthropic";
import { toLangchainMessage } from "threadkeep/langchain";
import { openaiResponsesLlm } from "threadkeep/openai";
import { expect, test } from "vitest";
import { harness } from "../support/harness.js";

test("LangChain is not given the fields that other adapters keep on a block", () => {
  const foreign = { openaiAgents: { id: "a" }, providerOptions: { openai: {} }, signatureAt: "x" };
  const { content } = toLangchainMessage({
    role: "user",
    content: [
      { type: "text", text: "One", ...foreign },
      { type: "text", text: "Two" },
    ],
  });
  expect(content).toEqual([
    { type: "text", text: "One" },
    { type: "text", text: "Two" },
  ]);
});

const leftByFrameworks = (api: string): ModelMessage[] => [
  {
    role: "user",
    content: [
      { type: "image_reference", langchain: { type: "image", fileId: "PRIVATE" } },
      { type: "input_image", image: { id: "file-1" }, providerData: { acme: "PRIVATE" } },
      { type: "document", source: { type: "text", data: "Kept." }, providerOptions: { acme: "PRIVATE" } },
    ],
  },
  {
    role: "assistant",
    api,
    content: [
      { type: "openaiAgentsItem", openaiAgents: { item: { id: "PRIVATE" } } },
      { type: "tool-call", toolCallId: "PRIVATE", toolName: "search", input: {}, providerExecuted: true },
      { type: "text", text: "Found it." },
    ],
  },
];

test.each<[string, (create: (body: unknown) => Promise<unknown>) => Llm]>([
  ["anthropic-messages", (create) => anthropicLlm({ messages: { create, stream: create as never } })],
  ["openai-responses", (create) => openaiResponsesLlm({ responses: { create } })],
])("%s is not sent what only a framework's adapter understands", async (api, llmOver) => {
  let sent = "";
  const llm = llmOver(async (body) => {
    sent = JSON.stringify(body);
    return { content: [], output: [] };
  });
  const { signal } = new AbortController();
  await llm({ model: "test/model", messages: leftByFrameworks(api), purpose: "summary", signal });
  expect(sent).toMatch(/image_reference content that this model cannot be sent.*Found it/);
  expect(sent).not.toContain("PRIVATE");
});

test("LangChain is given a note for another framework's block, and calls without its fields", () => {
  const call = { type: "toolCall", id: "a", name: "read", arguments: {}, openaiAgents: { item: {} } };
  const message = toLangchainMessage({ role: "assistant", content: [{ type: "openaiAgentsItem" }, call] });
  expect(message.content).toBe("[openaiAgentsItem content that this model cannot be sent]");
  expect(Reflect.get(message, "tool_calls")).toEqual([{ type: "tool_call", id: "a", name: "read", args: {} }]);
});

test.each(["experimental_steering", "experimental_toolCallers"])(
  "the AI SDK's %s is refused before anything is stored",
  async (option) => {
    const { sessions } = harness();
    const turn = generateTurn(sessions, "chat", { model: "none", prompt: "Hello", [option]: {} });
    await expect(turn).rejects.toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringContaining(option) });
    expect(await sessions.list()).toEqual([]);
  },
);
