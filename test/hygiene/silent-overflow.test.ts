import fc from "fast-check";
import { textOf } from "threadkeep";
import { scriptedLlm, textAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { cheapCount, exchanges, filler, harness, textIn } from "../support/harness.js";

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

/** A server that counts `rate` tokens for each of ours, and whose report `alter` may change. */
async function talkTo(rate: number, alter: (tokens: number, turn: number) => number) {
  const { sessions, eventsNamed } = harness({ window: 128_000 });
  let mostMissing = 0;
  for (let turn = 0; turn < 60; turn++) {
    const llm = async (request) => {
      const whole = Math.round(rate * request.messages.reduce((sum, one) => sum + cheapCount(textOf(one)) + 4, 0));
      const read = Math.round(alter(whole, turn));
      mostMissing = Math.max(mostMissing, 1 - read / whole);
      return using(read);
    };
    await sessions.turn("chat", filler(150), (session) => session.step(llm));
  }
  return { overflows: eventsNamed("overflow"), mostMissing };
}

test.each([0.8, 1, 1.3])("a cut of an eighth is seen where a token counts as %d", async (rate) => {
  const { overflows, mostMissing } = await talkTo(rate, (tokens) => Math.min(tokens, 6001));
  expect(overflows).toMatchObject([{ sign: "truncated" }]);
  expect(mostMissing).toBeLessThan(0.13);
});

test("what a host or a provider adds to prompts, and a count that wavers, are no sign of a cut", async () => {
  const extras = fc.array(fc.constantFrom(0, 0, 300, 2500), { minLength: 1, maxLength: 12 });
  const rates = fc.constantFrom(0.75, 1, 1.4);
  await fc.assert(
    fc.asyncProperty(rates, extras, fc.integer({ min: 5, max: 60 }), async (rate, added, until) => {
      const alter = (tokens: number, turn: number) =>
        tokens * (1 + (turn % 3) / 100) + (turn < until ? added[turn % added.length] : 0);
      expect((await talkTo(rate, alter)).overflows).toEqual([]);
    }),
    { seed: 1, numRuns: 40 },
  );
});
