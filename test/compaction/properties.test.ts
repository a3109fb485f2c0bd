import fc from "fast-check";
import { createSessionManager, memoryStorage, textOf } from "threadkeep";
import { strictProvider, testClock, textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { cheapCount, image } from "../support/harness.js";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 25);
const WORDS = ["plain words here", "สวัสดีครับ", "👩‍👩‍👧🎉", "half \ud83d pair", '{"a":[1,2]}\n'];

/** A size as a share of the window: mostly small, and now and then more than all of it. */
const share = (most) =>
  fc.oneof(
    { weight: 5, arbitrary: fc.integer({ min: 0, max: 4 }) },
    { weight: 3, arbitrary: fc.integer({ min: 0, max: Math.min(most, 25) }) },
    { weight: 1, arbitrary: fc.integer({ min: 0, max: most }) },
  );
const rarely = fc.integer({ min: 0, max: 6 }).map((roll) => roll === 6);
const prose = (most) => fc.record({ percent: share(most), word: fc.constantFrom(...WORDS) });
const call = fc.record({ args: prose(120), result: prose(250), picture: rarely, dangling: rarely, asList: rarely });
const round = fc.record({
  calls: fc.array(call, { minLength: 1, maxLength: 4 }),
  aborted: rarely,
  interjection: fc.option(prose(20), { freq: 2 }),
});
const turn = fc.record({
  input: prose(30),
  picture: rarely,
  rounds: fc.array(round, { maxLength: 4 }),
  answer: fc.option(prose(40)),
  before: fc.constantFrom("nothing", "nothing", "nothing", "restart", "append", "pause"),
  aside: prose(120),
});
const scenario = fc.record({
  window: fc.constantFrom(4096, 6000, 8192, 16_384, 32_768, 65_536),
  tokenRatio: fc.constantFrom(1, 0.7, 1.3, 2, 4),
  repeatIds: fc.boolean(),
  vagueRefusals: fc.boolean(),
  systemPercent: fc.constantFrom(0, 5, 15),
  compaction: fc.constantFrom(
    {},
    { keepRecentTokens: 20_000 },
    { keepRecentTokens: 1, thresholdRatio: 0.3 },
    { midTurnPrecheck: { enabled: false } },
  ),
  maxOutputTokens: fc.constantFrom(undefined, 500, 8192),
  faults: fc.array(fc.constantFrom("none", "none", "throws", "blank", "cut off", "too long", "refuses"), {
    minLength: 1,
    maxLength: 12,
  }),
  turns: fc.array(turn, { minLength: 2, maxLength: 10 }),
});

const marksIn = (value) => JSON.stringify(value).match(/<[ms]\d+>/g) ?? [];

/** A summariser whose summaries are marks, so that what each one stands for can be traced. */
function tracingSummariser(faults) {
  const sources = new Map();
  let calls = 0;
  return {
    heal: () => faults.fill("none"),
    reply(request) {
      const fault = faults[calls++ % faults.length];
      if (fault === "throws") throw new Error("503 Service Unavailable");
      if (fault === "refuses") throw new Error("context length exceeded");
      if (fault === "blank") return " ";
      const mark = `<s${calls}>`;
      if (fault === "cut off") return { ...textAnswer(mark), stopReason: "length" };
      sources.set(mark, marksIn(request.messages));
      return `${mark}\n## Goal${fault === "too long" ? ` ${"and so on ".repeat(3000)}` : ""}`;
    },
    covered(value) {
      const marks = new Set(marksIn(value));
      for (const mark of marks) for (const source of sources.get(mark) ?? []) marks.add(source);
      return marks;
    },
  };
}

async function play({ window, tokenRatio, repeatIds, maxOutputTokens, faults, turns, ...rest }) {
  const system = `Be helpful. ${"the ".repeat((window * rest.systemPercent) / 100 / tokenRatio)}`;
  const written = [];
  const write = ({ percent, word }) => {
    const words = `${word} `.repeat((window * percent) / 100 / tokenRatio / (Buffer.byteLength(`${word} `) / 4));
    const marks = [`<m${written.length}>`, `<m${written.length + 1}>`];
    written.push(...marks);
    return `${marks[0]} ${words} ${marks[1]}`;
  };
  let next = textAnswer("");
  const limits = { contextWindow: window, tokenRatio, countTokens: cheapCount };
  const provider = strictProvider({ ...limits, reply: () => next });
  const tracer = tracingSummariser([...faults]);
  const summariser = strictProvider({ ...limits, reply: tracer.reply });
  const clock = testClock();
  const options = {
    storage: memoryStorage(),
    model: { id: "test/model", contextWindow: window, maxOutputTokens },
    llm: summariser,
    tokenCounter: cheapCount,
    now: clock.now,
    config: { compaction: rest.compaction },
  };
  let sessions = createSessionManager(options);

  async function step(session, answer, request) {
    next = answer;
    await session.step(
      (sent) => {
        expect(marksIn(sent.messages), "the open request").toEqual(expect.arrayContaining(marksIn(request)));
        // A result may be sent only with its own call, and never as a stand-in for one that was stored.
        for (const result of sent.messages.filter(({ role }) => role === "toolResult")) {
          if (textOf(result).includes("outcome is unknown")) expect(result.toolName).toMatch(/^dangling/);
          const calls = sent.messages.flatMap(({ content }) => content).filter(({ id }) => id === result.toolCallId);
          expect(calls.map(({ name }) => name)).toEqual([result.toolName]);
        }
        return provider(sent).catch((error) => {
          throw rest.vagueRefusals && /\d (tokens )?> \d/.test(error.message)
            ? new Error("context length exceeded")
            : error;
        });
      },
      { system, tools: [{ name: "read" }] },
    );
  }

  async function playRound(session, { calls, aborted, interjection }, request) {
    const made = calls.map(({ args, dangling, asList }, index) => {
      const text = write(args);
      const name = `${dangling ? "dangling" : "tool"}${written.length}`;
      return toolCall(name, { text: asList ? text.split(" ") : text }, repeatIds ? `call_${index}` : name);
    });
    await step(session, { ...toolCallAnswer(...made), ...(aborted && { stopReason: "aborted" }) }, request);
    if (interjection) await sessions.open("chat").append({ role: "user", content: write(interjection) });
    for (const [index, { result, picture, dangling }] of calls.entries()) {
      if (aborted || dangling) continue;
      const content = [{ type: "text", text: write(result) }, ...(picture ? [image(400)] : [])];
      await session.append({ role: "toolResult", toolCallId: made[index].id, content });
    }
  }

  for (const { input, picture, rounds, answer, before, aside } of turns) {
    if (before === "pause") clock.advance(40 * 60_000);
    if (before === "append") await sessions.open("chat").append({ role: "user", content: write(aside) });
    if (before === "restart") {
      await sessions.close();
      sessions = createSessionManager(options);
    }
    const content = [{ type: "text", text: write(input) }, ...(picture ? [image(400)] : [])];
    await sessions.turn("chat", { role: "user", content }, async (session) => {
      for (const each of rounds) await playRound(session, each, content);
      if (answer) await step(session, textAnswer(write(answer)), content);
    });
  }

  tracer.heal();
  await step(sessions.open("chat"), textAnswer("Done."), []);
  await sessions.close();
  // By default a manual compaction keeps no tail.
  sessions = createSessionManager({ ...options, config: {} });
  const session = sessions.open("chat");
  await session.compact();
  const covered = tracer.covered((await session.context()).messages);
  await sessions.close();
  expect(written.filter((mark) => !covered.has(mark))).toEqual([]);
  expect(provider.stats.invalid + summariser.stats.invalid).toBe(0);
  return provider.stats;
}

test("in any history, requests fit and are valid, pairs stay whole and the summary stands for every message", async () => {
  const total = { accepted: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(scenario, async (each) => {
      const { accepted, refusedForSize } = await play(each);
      if (each.compaction.midTurnPrecheck) return;
      total.accepted += accepted;
      total.refused += refusedForSize;
    }),
    { seed: 2, numRuns: RUNS },
  );
  expect(total.refused / total.accepted).toBeLessThan(0.02);
});
