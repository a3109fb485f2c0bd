import { scriptedLlm, textAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { exchanges, filler, harness, textIn } from "../support/harness.js";

const using = (input, output = 1) => ({ ...textAnswer("Bad"), usage: { input, output, cacheRead: 0, cacheWrite: 0 } });
const stopped = { ...textAnswer("Bad"), stopReason: "length", rawStopReason: "model_context_window_exceeded" };

async function halfFull() {
  const made = harness();
  await made.session.append([...exchanges(10, 250), { role: "user", content: "Hi" }]);
  return made;
}

test.each([
  ["a stop reason", stopped],
  ["usage above the window", using(9000)],
  ["length with no output", { ...using(7900, 0), content: [], stopReason: "length" }],
  ["usage far below what was sent", using(1987)],
])("%s is recovered from, and that answer is not stored", async (_sign, answer) => {
  const { session } = await halfFull();
  const llm = scriptedLlm([answer, "Good"]);
  await session.step(llm);
  expect(textIn(llm.requests[1]).length).toBeLessThan(textIn(llm.requests[0]).length);
  expect(textIn(await session.context())).toMatch(/Hi\nGood$/);
});

test.each([0, 10, 1000, 1234, 2000])("a stub that always reports %i tokens is left alone", async (input) => {
  const { session, eventsNamed } = await halfFull();
  for (let step = 0; step < 3; step++) await session.step(scriptedLlm([using(input)]));
  expect(eventsNamed("overflow")).toEqual([]);
});

test("record throws an error that recover accepts", async () => {
  const { session } = await halfFull();
  const first = await session.prepare();
  const error = await session.record(stopped).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "CONTEXT_OVERFLOW" });
  expect((await session.recover(error)).messages.length).toBeLessThan(first.messages.length);
});

test("once text has reached the user, the answer is stored and the window is still learned", async () => {
  const { session } = await halfFull();
  await session.prepare();
  session.markDelivered();
  await session.record(using(1987));
  expect(textIn(await session.context())).toMatch(/Bad$/);
  expect((await session.status()).contextWindow).toBe(1987);
});

test("thinking that the provider does not count is no sign of a cut", async () => {
  const { session } = harness({ window: 100_000 });
  const thinking = { type: "thinking", thinking: filler(20_000) };
  await session.append([
    ...exchanges(4, 250),
    { role: "assistant", content: [thinking, { type: "text", text: "So" }] },
  ]);
  expect(await session.step(scriptedLlm([using(2051)]))).toMatchObject({ content: [{ text: "Bad" }] });
});

test.each([100, 700])("a server that silently truncates is found out, with messages of %i tokens", async (tokens) => {
  const { say, session, provider, eventsNamed } = harness({
    window: 128_000,
    provider: { contextWindow: 4096, truncate: true },
  });
  for (let turn = 0; turn < 70; turn++) await say(filler(tokens));
  const { truncated } = provider.stats;
  for (let turn = 0; turn < 60; turn++) await say(filler(tokens));
  expect(provider.stats.truncated).toBe(truncated);
  expect(eventsNamed("overflow")).toMatchObject([{ sign: "truncated" }]);
  const { contextWindow } = await session.status();
  expect(contextWindow).toBeGreaterThan(3000);
  expect(contextWindow).toBeLessThanOrEqual(4096);
});
