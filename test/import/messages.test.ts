import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileStorage, memoryStorage } from "threadkeep";
import { importMessages } from "threadkeep/import";
import { expect, it } from "vitest";
import { cli } from "../cli/support.js";
import { tempDir } from "../support/temp-dir.js";
import { contentsOf, sentBefore } from "./support.js";

const data = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
const url = `data:image/gif;base64,${data}`;
const image = { type: "image", data, mimeType: "image/gif" };
const source = { type: "base64", media_type: "image/gif", data };
const hello = [
  { role: "user", content: "Hello" },
  { role: "assistant", content: "Hi" },
];

async function stored(messages: unknown[], model?: string) {
  const storage = memoryStorage();
  await importMessages(messages, storage, { target: "42", model });
  const [lines = []] = Object.values((await contentsOf(storage)).logs);
  return lines.slice(1).map((line) => JSON.parse(line).message);
}

const FORMS = {
  chat: [
    { role: "user", content: [{ type: "image_url", image_url: { url } }] },
    {
      role: "assistant",
      content: null,
      reasoning_content: "Hm.",
      tool_calls: [{ id: "c", type: "function", function: { name: "look", arguments: '{"a":1}' } }],
    },
    { role: "tool", tool_call_id: "c", content: "A dot" },
  ],
  functions: [
    { role: "user", content: [{ type: "image_url", image_url: { url } }] },
    { role: "assistant", reasoning: "Hm.", function_call: { name: "look", arguments: '{"a":1}' } },
    { role: "function", name: "look", content: "A dot" },
  ],
  responses: [
    { role: "user", content: [{ type: "input_image", image_url: url }] },
    { type: "reasoning", id: "rs", summary: [{ type: "summary_text", text: "Hm." }], encrypted_content: "x" },
    { type: "function_call", id: "fc", call_id: "c", name: "look", arguments: '{"a":1}' },
    { type: "function_call_output", call_id: "c", output: "A dot" },
  ],
  anthropic: [
    { role: "user", content: [{ type: "image", source, cache_control: { type: "ephemeral" } }] },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "Hm.", signature: "x" },
        { type: "tool_use", id: "c", name: "look", input: { a: 1 } },
      ],
    },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "c", content: "A dot" }] },
  ],
};

it.each(Object.entries(FORMS))("keeps calls, results, reasoning and media: %s", async (_, messages) => {
  const [question, answer, result, ...rest] = await stored(messages);
  expect(question.content).toEqual([image]);
  expect(answer).toMatchObject({
    stopReason: "toolUse",
    content: [
      { thinking: "Hm.", thinkingSignature: expect.any(String) },
      { type: "toolCall", name: "look", arguments: { a: 1 } },
    ],
  });
  expect(result).toMatchObject({ toolCallId: answer.content[1].id, toolName: "look", content: [{ text: "A dot" }] });
  expect(rest).toEqual([]);
});

it("sends signed reasoning back to its model, on a route and after any time", async () => {
  const [storage, target] = [memoryStorage(), { channel: "slack", peer: "U1", account: "work" }];
  await importMessages([...FORMS.anthropic, hello[1]], storage, { target, model: "anthropic/claude" });
  const sent = await sentBefore(storage, target);
  expect(sent).toHaveLength(4);
  expect(sent[1]?.content[0]).toMatchObject({ thinkingSignature: "x" });
});

it("splits Anthropic's results from what the user said beside them", async () => {
  const content = [
    { type: "tool_result", tool_use_id: "c", is_error: true, content: [{ type: "image", source }] },
    { type: "text", text: "Why?" },
  ];
  expect((await stored([...FORMS.anthropic.slice(0, 2), { role: "user", content }])).slice(2)).toMatchObject([
    { role: "toolResult", isError: true, content: [image] },
    { role: "user", content: [{ text: "Why?" }] },
  ]);
});

it.each([
  { timestamp: 1_767_225_600_000 },
  { created_at: 1_767_225_600 },
  { created: "1767225600" },
  { createdAt: new Date("2026-01-01") },
  { timestamp: "2026-01-01T00:00:00.000Z" },
  { created_at: "2026-01-01 02:00:00.000000+02" },
])("reads the time %o, and lends it to its neighbours", async (time) => {
  const messages = await stored([hello[0], { ...hello[1], ...time }, hello[0]]);
  expect(messages.map(({ timestamp }) => timestamp)).toEqual(Array(3).fill(1_767_225_600_000));
});

it.each([
  [null, "not an object"],
  [{ role: "human", content: "x" }, '"human"'],
  [{ role: "user" }, "no content"],
  [{ role: "user", content: 7 }, "expected text"],
  [{ role: "tool", content: "x" }, "does not name its call"],
  [{ role: "assistant", parts: [{ type: "text", text: "x" }] }, '"parts"'],
  [{ role: "user", content: "x", images: [data] }, '"images"'],
  [{ role: "assistant" }, "no content"],
  [{ role: "assistant", tool_calls: [{ id: "c" }] }, "messages[2]. tool_calls.0.function"],
  [{ type: "human", data: { content: "x" } }, "Its role is"],
  [{ role: "user", content: "x", timestamp: "01/02/2026" }, "with its zone"],
  [{ role: "user", content: "x", timestamp: "2026-01-02T10:00:00" }, "with its zone"],
])("refuses %o by its place, and writes nothing", async (bad, words) => {
  const storage = memoryStorage();
  const error = await importMessages([...hello, bad], storage, { target: "42" }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "INVALID_MESSAGE", message: expect.stringContaining(words) });
  expect(error.message).toContain("messages[2]");
  expect(await contentsOf(storage)).toEqual({ rows: {}, logs: {} });
});

it("can be repeated and extended, but never replaces what was said", async () => {
  const storage = memoryStorage();
  const run = (messages: unknown[], target = "42") => importMessages(messages, storage, { target });
  await run(hello);
  expect(await run(hello)).toEqual({ imported: 0, unchanged: 1, skipped: [] });
  expect(await run([...hello, ...hello])).toMatchObject({ imported: 1 });
  expect(await sentBefore(storage, "42")).toHaveLength(4);
  await sentBefore(storage, "native");
  const before = await contentsOf(storage);
  expect(await run([...hello, ...hello])).toMatchObject({ unchanged: 1 });
  expect((await run([...hello, ...hello, ...hello])).skipped).toMatchObject([{ reason: "conflict" }]);
  expect((await run(hello, "native")).skipped).toMatchObject([{ reason: "conflict" }]);
  expect(await contentsOf(storage)).toEqual(before);
});

it("reads a request's body from a file, and names its instructions", async () => {
  const [file, dir] = [join(tempDir(), "trip.json"), tempDir()];
  writeFileSync(file, `\ufeff${JSON.stringify({ messages: [{ role: "system", content: "Be brief." }, ...hello] })}`);
  const run = await cli(["import", file, dir, "--owner", "ana"]);
  expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining("messages[0]: Instructions") });
  expect(await sentBefore(fileStorage({ dir }), { owner: "ana", chat: "trip" })).toHaveLength(2);
});
