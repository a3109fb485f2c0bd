import fc from "fast-check";
import OpenAI from "openai";
import { countTokens } from "threadkeep";
import { openaiLlm } from "threadkeep/openai";
import { strictProvider, textAnswer } from "threadkeep/testing";
import { get_encoding } from "tiktoken";
import { expect, test } from "vitest";
import { chatServer, completion } from "../support/chat-server.js";
import { cheapCount, exchanges, filler, harness, image, toolRound } from "../support/harness.js";

const otherTokenizer = get_encoding("cl100k_base");

test.each([
  ["Thai", "วันนี้อากาศดีมาก เราไปเดินเล่นที่สวนกัน "],
  ["Chinese", "今天天气很好，我们去公园散步吧。"],
  ["Hindi", "आज मौसम बहुत अच्छा है, चलो बगीचे में चलें। "],
  ["emoji", "🎉👩‍👩‍👧🚀🧪 "],
])("script-undercount: the estimate for %s is corrected from real usage", async (_script, sentence) => {
  const real = (text) => otherTokenizer.encode_ordinary(text).length;
  const { say, session } = harness({ window: 200_000, tokenCounter: undefined, provider: { countTokens: real } });
  const text = sentence.repeat(40);
  const added = async () => {
    const before = (await session.context()).tokens;
    await session.append({ role: "user", content: text });
    return (await session.context()).tokens - before;
  };
  expect(await added()).toBeGreaterThanOrEqual(countTokens(text));
  for (const _ of [1, 2, 3]) await say(text);
  expect(Math.abs((await added()) / real(text) - 1)).toBeLessThan(0.1);
});

test("thinking that is no longer sent does not lower the ratio that was learned", async () => {
  const thinking = { type: "thinking", thinking: filler(400) };
  const { say, session } = harness({
    window: 200_000,
    model: { id: "anthropic/claude-opus-5-5", contextWindow: 200_000 },
    provider: { tokenRatio: 2, bindThinking: true },
    reply: () => ({ role: "assistant", content: [thinking, { type: "text", text: "OK." }], stopReason: "stop" }),
  });
  for (let turn = 0; turn < 12; turn++) await say(filler(400), { system: "One." });
  await say("Hi", { system: "Another." });
  const before = (await session.context()).tokens;
  await session.append({ role: "user", content: filler(10_000) });
  expect(((await session.context()).tokens - before) / 10_000).toBeCloseTo(2, 1);
});

test("accumulated-usage: the size is that of the last call, not the sum", async () => {
  const { say, session, events } = harness({ window: 200_000 });
  for (let turn = 0; turn < 10; turn++) await say("Hi", { system: filler(30_000) });
  const { tokens, row } = await session.status();
  expect(tokens).toBeGreaterThan(30_000);
  expect(tokens).toBeLessThan(30_500);
  expect(row?.totalTokens).toBeCloseTo(tokens, -1);
  expect(events).toEqual([]);
});

test("cache-accounting: cached tokens take room, in either style of report", async () => {
  const usage = { prompt_tokens: 100_000, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 90_000 } };
  const { baseURL } = await chatServer(() => completion({ content: "OK" }, "stop", usage));
  const openai = openaiLlm(new OpenAI({ baseURL, apiKey: "test", maxRetries: 0 }));
  const anthropic = async () => ({
    ...textAnswer("OK"),
    usage: { input: 10_000, cacheRead: 80_000, cacheWrite: 10_000, output: 1 },
  });
  for (const llm of [openai, anthropic]) {
    const { session } = harness({ window: 200_000 });
    await session.append({ role: "user", content: filler(80_000) });
    await session.step(llm);
    expect((await session.status()).tokens).toBe(100_001);
  }
});

test("image-accounting: an image has the same bounded cost from a user and from a tool", async () => {
  const { session } = harness({ window: 200_000 });
  const [call, result] = toolRound("");
  const content = [image(3_000_000)];
  await session.append({ role: "user", content });
  const once = (await session.context()).tokens;
  await session.append([call, { ...result, content }]);
  expect(once).toBeGreaterThan(500);
  expect(once).toBeLessThan(3000);
  expect((await session.context()).tokens / once).toBeCloseTo(2, 1);
});

test("image-accounting: a tokenizer that counts text high does not make images dearer", async () => {
  const { say } = harness({ window: 4096, provider: { tokenRatio: 4 } });
  for (const _ of [1, 2, 3]) await say(filler(100));
  expect(await say({ role: "user", content: [image(400)] })).toMatchObject({ kind: "reply" });
});

test("missing-overhead: tool schemas and the answer are budgeted with the history", async () => {
  const model = { id: "test/model", contextWindow: 32_000, maxOutputTokens: 4000 };
  const { say, session, provider, sent } = harness({ window: 32_000, model });
  await session.append(exchanges(14, 500));
  await say("Hi", { tools: [{ name: "everything", description: filler(20_000) }] });
  expect(provider.stats).toMatchObject({ accepted: 1, refusedForSize: 0 });
  expect(sent[0].maxTokens).toBe(4000);
});

test("wrong-window: a cap and a switch to a small model each set the window for everything", async () => {
  const small = strictProvider({ contextWindow: 32_000, countTokens: cheapCount, tokenRatio: 1.1 });
  const capped = strictProvider({ contextWindow: 100_000, countTokens: cheapCount });
  const llm = (request) => (request.model === "test/small" ? small : capped)(request);
  const { sessions, session } = harness({ window: 272_000, config: { contextTokens: 100_000 }, llm });
  const ask = (options) => sessions.turn("chat", "Hi", async (turn) => void (await turn.step(llm, options)));
  await session.append(exchanges(30, 2000));
  await ask({});
  expect(await session.status()).toMatchObject({ contextWindow: 100_000, compactionCount: 1 });
  await session.append(exchanges(10, 2000));
  await ask({ model: { id: "test/small", contextWindow: 32_000 } });
  expect(await session.status()).toMatchObject({ contextWindow: 32_000, compactionCount: 2, provisional: false });
  expect(small.stats.refusedForSize + capped.stats.refusedForSize).toBe(0);
});

test("counting word by word gives tiktoken's own count", () => {
  const encoder = get_encoding("o200k_base");
  const scraps = [
    ..."aZ'sS09 \t\r\n/.{_é中ก่ǅʰ\u0085\u00a0\ufeff٣🎉",
    "'ll",
    "'RE",
    "HTTPServer",
    "  ",
    "<|endoftext|>",
  ];
  const texts = fc.array(fc.constantFrom(...scraps), { maxLength: 30, size: "max" }).map((parts) => parts.join(""));
  const agrees = (text: string) => countTokens(text) === encoder.encode_ordinary(text).length;
  fc.assert(fc.property(texts, agrees), { seed: 7, numRuns: 2000 });
  fc.assert(fc.property(fc.string({ unit: "binary-ascii", maxLength: 40, size: "max" }), agrees), {
    seed: 7,
    numRuns: 2000,
  });
});

test("every number of up to three digits is counted as the encoder counts it", () => {
  const encoder = get_encoding("o200k_base");
  const padded = (length: number) => Array.from({ length: 10 ** length }, (_, n) => String(n).padStart(length, "0"));
  const numbers = [...[1, 2, 3].flatMap(padded), "١٢٣", "१२३", "1２3"];
  expect(numbers.filter((text) => countTokens(text) !== encoder.encode_ordinary(text).length)).toEqual([]);
});
