import type { AgentInputItem } from "@openai/agents";
import fc from "fast-check";
import { ThreadkeepSession } from "threadkeep/openai-agents";
import { expect, test } from "vitest";
import { tempDir } from "../../support/temp-dir.js";
import { kinds, manager } from "./stage.js";

const { constant, constantFrom, oneof, record } = fc;
const words = fc.string({ unit: "grapheme", maxLength: 12 }).map((text) => `w${text}`);
const base64 = fc.base64String({ minLength: 4 });
const providerData = fc.dictionary(fc.stringMatching(/^[a-z_]{1,6}$/), oneof(words, fc.integer(), fc.array(words)), {
  noNullPrototype: true,
});
const some = <T>(item: fc.Arbitrary<T>) => fc.array(item, { minLength: 1, maxLength: 3 });
const inline = (mimeType: string) => base64.map((data) => `data:${mimeType};base64,${data}`);
const reference = oneof(constant("https://example.com/a"), record({ id: words }));
const inputText = record({ type: constant("input_text"), text: words, providerData });
const part = oneof(
  inputText,
  record({
    type: constant("input_image"),
    image: oneof(inline("image/png"), reference),
    detail: constantFrom("low", "high"),
    providerData,
  }),
  record({
    type: constant("input_file"),
    file: oneof(inline("application/pdf"), reference),
    filename: words,
    providerData,
  }),
);
const audio = record({ type: constant("audio"), audio: base64, format: constant("wav") });
const status = constant("completed");
const said = record({
  type: constant("message"),
  role: constant("assistant"),
  id: words,
  status,
  providerData,
  content: some(
    oneof(
      record({ type: constant("output_text"), text: words, providerData }),
      record({ type: constant("refusal"), refusal: words }),
    ),
  ),
});
const exchange = record({
  user: record({ role: constant("user"), content: oneof(words, some(oneof(part, audio))), providerData }),
  reasoning: record({
    type: constant("reasoning"),
    id: words,
    content: fc.array(inputText, { maxLength: 2 }),
    providerData: record({ encrypted_content: base64 }),
  }),
  hosted: record({ type: constant("hosted_tool_call"), name: constant("web_search_call"), id: words, providerData }),
  call: record({
    type: constant("function_call"),
    id: words,
    name: constant("look"),
    arguments: oneof(
      words,
      providerData.map((data) => JSON.stringify(data, null, 1)),
    ),
    providerData,
  }),
  result: record({
    type: constant("function_call_result"),
    name: constant("look"),
    status,
    providerData,
    output: oneof(words, record({ type: constant("text"), text: words }), some(part)),
  }),
  said,
}).map(({ user, reasoning, hosted, call, result, said }) => (callId: string) => [
  user,
  reasoning,
  hosted,
  { ...call, callId },
  { ...result, callId },
  said,
]);

const model = { id: "openai/gpt-5", api: "openai-responses", contextWindow: 1_000_000 };

test("images, files, reasoning signatures and provider metadata come back from disk unchanged", async () => {
  const dir = tempDir();
  let count = 0;
  await fc.assert(
    fc.asyncProperty(some(exchange), async (exchanges) => {
      const items = exchanges.flatMap((make, index) => make(`call_${index}`)) as AgentInputItem[];
      const [writer, reader, target] = [manager({ dir, model }), manager({ dir, model }), `chat-${count++}`];
      await new ThreadkeepSession(writer, target).addItems(items);
      await writer.close();
      expect(await new ThreadkeepSession(reader, target).getItems()).toEqual(items);
    }),
    { seed: 5, numRuns: 40 },
  );
});

test("another model gets neither the reasoning nor the item ids that depend on it", async () => {
  const dir = tempDir();
  const writer = manager({ dir, model });
  const [make] = fc.sample(exchange, { seed: 1, numRuns: 1 });
  await new ThreadkeepSession(writer, "chat").addItems(make("call_1") as AgentInputItem[]);
  await writer.close();
  const items = await new ThreadkeepSession(manager({ dir, model: { ...model, id: "openai/o3" } }), "chat").getItems();
  expect(kinds(items)).toEqual(["user", "function_call", "function_call_result", "assistant"]);
  expect(items.filter((item) => "id" in item)).toEqual([]);
});

test("built-in tools keep their shapes, and an interrupted one is still answered", async () => {
  const chat = new ThreadkeepSession(manager({ model }), "chat");
  const status = "completed";
  const items: AgentInputItem[] = [
    { role: "user", content: "Go." },
    { type: "computer_call", callId: "a", status, action: { type: "screenshot" } },
    {
      type: "computer_call_result",
      callId: "a",
      output: { type: "computer_screenshot", data: "data:image/png;base64,AQID" },
    },
    { type: "apply_patch_call", callId: "b", status, operation: { type: "delete_file", path: "x" } },
    { type: "apply_patch_call_output", callId: "b", status, output: "Gone." },
    { type: "shell_call", callId: "c", action: { commands: ["ls"] } },
    { type: "shell_call_output", callId: "c", output: [{ stdout: "x", stderr: "", outcome: { type: "timeout" } }] },
  ];
  await chat.addItems(items);
  expect(await chat.getItems()).toEqual(items);
  await chat.popItem();
  expect(kinds(await chat.getItems(2))).toEqual(["function_call", "function_call_result"]);
});
