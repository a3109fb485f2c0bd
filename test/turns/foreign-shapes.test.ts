import type { AssistantMessage, MessageInput } from "threadkeep";
import { expect, test } from "vitest";
import { exchanges, harness } from "../support/harness.js";

const said = (more: object): object => ({ role: "assistant", content: "Let me look.", ...more });
const having = (role: string, block: object): object => ({ role, content: [{ type: "text", text: "Look." }, block] });

test.each<[string, object]>([
  ["toolCall", said({ tool_calls: [{ id: "1", type: "function", function: { name: "f", arguments: "{}" } }] })],
  ["toolResult", { role: "tool", tool_call_id: "1", content: "Found." }],
  ["thinking", said({ reasoning_content: "Hm." })],
  ["cacheRead", said({ usage: { input_tokens: 5, output_tokens: 1 } })],
  ["toolCall", having("assistant", { type: "tool_use", id: "1", name: "f", input: {} })],
  ["toolResult", having("user", { type: "tool_result", tool_use_id: "1", content: "Found." })],
  ["toolCall", having("assistant", { type: "tool-call", toolCallId: "1", toolName: "f", input: {} })],
  ["toolCall", having("assistant", { toolUse: { toolUseId: "1", name: "f", input: {} } })],
  ["array of blocks", { toJSON: () => ({ lc: 1, type: "constructor", kwargs: { content: "Hi." } }) }],
  ["array of blocks", { role: "user", content: "Hi.", parts: [{ text: "And this." }] }],
  ["array of blocks", { role: "model", parts: [{ text: "Hi." }] }],
])("every way in refuses a foreign shape, and advises on %s: %j", async (advice, foreign) => {
  const { sessions, session } = harness();
  await session.append({ role: "user", content: "Hello." });
  const message = foreign as AssistantMessage;
  for (const give of [
    () => session.append(message),
    () => session.record(message),
    () => session.step(async () => message),
    () => sessions.turn("chat", message, () => {}),
    () => sessions.receive("chat", message),
  ])
    await expect(give()).rejects.toMatchObject({ code: "INVALID_MESSAGE", message: expect.stringContaining(advice) });
  expect(await session.messages()).toHaveLength(1);
});

test("a summariser's answer in a foreign shape fails with the same advice", async () => {
  const { session } = harness({ llm: async () => ({ role: "model", parts: [] }) as unknown as AssistantMessage });
  await session.append(exchanges(2, 100));
  await expect(session.compact()).rejects.toThrow("Gemini's shape");
});

test("empty fields and a provider's own tool calls pass, and the Responses API's text is converted", async () => {
  const { session } = harness();
  await session.append([
    { role: "user", content: [{ type: "input_text", text: "Hi." }] },
    said({ tool_calls: [], refusal: null, reasoning_content: "" }),
    having("assistant", { type: "tool-call", toolCallId: "1", toolName: "f", input: {}, providerExecuted: true }),
    having("assistant", { type: "tool-result", toolCallId: "1", toolName: "f", output: {} }),
  ] as MessageInput[]);
  const shown = await session.messages();
  expect(shown).toHaveLength(4);
  expect(shown[0].message).toMatchObject({ content: [{ type: "text", text: "Hi." }] });
});
