import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { convertMessagesToCompletionsMessageParams, convertMessagesToResponsesInput } from "@langchain/openai";
import fc from "fast-check";
import { createSessionManager, hygieneRulesFor, type ModelMessage, makeValid, memoryStorage } from "threadkeep";
import { fromLangchainMessage, toLangchainMessage } from "threadkeep/langchain";
import { expect, test } from "vitest";

const record = <T extends object>(fields: { [K in keyof T]: fc.Arbitrary<T[K]> }) =>
  fc.record(fields, { noNullPrototype: true });
const words = fc.string({ unit: "grapheme", maxLength: 12 }).map((text) => `w${text}`);
const base64 = fc.base64String({ minLength: 4 });
const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
const media = fc.oneof(
  base64.map((data) => ({ type: "image", data, mimeType: "image/png" })),
  base64.map((data) => ({ type: "image", source_type: "base64", data, mime_type: "image/gif" })),
  base64.map((data) => ({ type: "image_url", image_url: { url: `data:image/jpeg;base64,${data}`, detail: "low" } })),
  base64.map((data) => ({ type: "image_url", image_url: `data:image/webp;base64,${data}` })),
  words.map((fileId) => ({ type: "image", fileId })),
  fc
    .tuple(base64, json)
    .map(([data, note]) => ({ type: "file", data, mimeType: "application/pdf", metadata: { note } })),
  fc.tuple(words, json).map(([text, note]) => ({ type: "text", text, extras: { note } })),
);
const reasoning = fc
  .tuple(fc.oneof(words, fc.constant("")), base64)
  .chain(([text, signature]) =>
    fc.constantFrom<object>(
      { type: "thinking", thinking: text, signature, index: 0 },
      { type: "reasoning", reasoning: text, signature, id: "rs_1" },
      { type: "reasoning_content", reasoningText: { text, signature } },
      { type: "redacted_thinking", data: signature },
    ),
  );
const some = <T>(item: fc.Arbitrary<T>) => fc.array(item, { minLength: 1, maxLength: 3 });
const conversation = record({
  asked: some(media),
  thought: some(reasoning),
  found: some(media),
  note: json,
  signature: base64,
  inline: fc.boolean(),
}).map(({ asked, thought, found, note, signature, inline }) => [
  new HumanMessage({ content: asked as never, name: "ann", additional_kwargs: { note } }),
  new AIMessage({
    id: "msg_1",
    content: [...thought, ...(inline ? [{ type: "tool_use", id: "c1", name: "read", input: { note } }] : [])] as never,
    tool_calls: [{ type: "tool_call", id: "c1", name: "read", args: { note }, thoughtSignature: signature } as never],
    additional_kwargs: {
      reasoning: { id: "rs_1", encrypted_content: signature },
      reasoning_content: "hm",
      __gemini_function_call_thought_signatures__: { c1: signature },
    },
    response_metadata: { note, output: [{ note }] },
  }),
  new ToolMessage({ tool_call_id: "c1", name: "read", content: found as never, status: inline ? "error" : "success" }),
]);

const fieldsOf = (message: BaseMessage) => {
  const { type, id, name, content, additional_kwargs, response_metadata, tool_calls, tool_call_id, status } =
    message as never;
  return { type, id, name, content, additional_kwargs, response_metadata, tool_calls, tool_call_id, status };
};

test("images, files, reasoning signatures and provider metadata come back from storage as they went in", async () => {
  await fc.assert(
    fc.asyncProperty(conversation, async (messages) => {
      const options = {
        storage: memoryStorage(),
        model: { id: "test/agent", contextWindow: 1e6 },
        llm: "offline",
        tokenCounter: (text: string) => text.length,
      } as const;
      const writer = createSessionManager(options);
      await writer.open("chat").append(messages.map(fromLangchainMessage));
      await writer.close();
      const reader = createSessionManager(options);
      const context = await reader.open("chat").context();
      await reader.close();
      expect(context.messages.map(toLangchainMessage).map(fieldsOf)).toEqual(messages.map(fieldsOf));
    }),
    { seed: 5, numRuns: 80 },
  );
});

test("bytes are stored as base64, and an artifact as details", () => {
  const content = [{ type: "image", data: Buffer.from("abc"), mimeType: "image/png" }];
  expect(fromLangchainMessage(new ToolMessage({ tool_call_id: "c", content, artifact: new Set([1n]) }))).toMatchObject({
    content: [{ type: "image", data: "YWJj" }],
    details: ["1"],
  });
});

test("cached tokens are not counted twice", () => {
  const usage_metadata = {
    input_tokens: 100,
    output_tokens: 5,
    total_tokens: 105,
    input_token_details: { cache_read: 60, cache_creation: 30 },
  };
  expect(fromLangchainMessage(new AIMessage({ content: "Hi", usage_metadata }))).toMatchObject({
    usage: { input: 10, cacheRead: 60, cacheWrite: 30, output: 5 },
  });
});

test("an image that another client stored is sent in a form that OpenAI takes", () => {
  const stored: ModelMessage = { role: "user", content: [{ type: "image", data: "YWJj", mimeType: "image/png" }] };
  expect(convertMessagesToCompletionsMessageParams({ messages: [toLangchainMessage(stored)] })[0].content).toEqual([
    { type: "image_url", image_url: { url: "data:image/png;base64,YWJj" } },
  ]);
});

function sentTo(id: string) {
  const item = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "SECRET" };
  const answer = new AIMessage({
    content: "",
    tool_calls: [{ id: "call_original", name: "read", args: {} }],
    additional_kwargs: { reasoning: item, __openai_function_call_ids__: { call_original: "fc_1" } },
    response_metadata: {
      output: [item, { type: "function_call", id: "fc_1", call_id: "call_original", name: "read", arguments: "{}" }],
    },
  });
  const history = [new HumanMessage("Hi"), answer, new ToolMessage({ tool_call_id: "call_original", content: "ok" })]
    .map(fromLangchainMessage)
    .map((message) => ({ ...message, provider: "openai", model: "first" }));
  return makeValid(history, hygieneRulesFor({ id, api: id.startsWith("openai") ? "openai-responses" : undefined })).map(
    toLangchainMessage,
  );
}

test("the provider's raw copies do not bring back reasoning or ids that were taken out", () => {
  const wire = (id: string) =>
    JSON.stringify(convertMessagesToResponsesInput({ messages: sentTo(id), model: "gpt-5", zdrEnabled: false }));
  expect(wire("openai/first")).toMatch(/SECRET.*fc_1/);
  expect(wire("openai/second")).not.toMatch(/SECRET|fc_1/);
  expect(wire("mistral/large")).not.toContain("call_original");
});

test("Gemini gets its stand-in signature", () => {
  expect(sentTo("google/gemini-3")[1].additional_kwargs).toEqual({
    __gemini_function_call_thought_signatures__: { call_original: "skip_thought_signature_validator" },
  });
});
