import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { type AssistantMessage, type Llm, type LlmRequest, textOf } from "threadkeep";
import { strictProvider, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  cheapCount,
  exchanges,
  filler,
  type HarnessOptions,
  harness,
  labelsIn,
  textIn,
  toolRound,
} from "../support/harness.js";

/** A summariser whose calls finish only when the test says so. Its summary lists every label that it was shown. */
function slowSummariser() {
  const waiting: Array<{ request: LlmRequest; finish(): void; fail(): void }> = [];
  let isOpen = false;
  const summarise = (request: LlmRequest) =>
    new Promise<string>((resolve, reject) => {
      const earlier = Array.from(textIn(request).matchAll(/covers ([\w ]*);/g), (match) => match[1].split(" ")).flat();
      const finish = () => resolve(`## Goal\nIt covers ${[...earlier, ...labelsIn(request)].join(" ")};`);
      if (isOpen) finish();
      else waiting.push({ request, finish, fail: () => reject(new Error("down")) });
    });
  const open = () => {
    isOpen = true;
    for (const call of waiting.splice(0)) call.finish();
  };
  return { waiting, summarise, open };
}

function background(options: HarnessOptions = {}) {
  const slow = slowSummariser();
  const kit = harness({
    summarise: slow.summarise,
    ...options,
    compaction: { background: undefined, ...options.compaction },
  });
  onTestFinished(slow.open);
  return { ...kit, slow };
}

const ticks = async (count = 3) => {
  for (let tick = 0; tick < count; tick++) await setImmediate();
};

/** Begins a background summary that stays unfinished. */
async function midSummary(options?: HarnessOptions) {
  const kit = background(options);
  const ids = await kit.session.append(exchanges(10, 250));
  await kit.say(filler(5, "first"));
  await expect.poll(() => kit.slow.waiting.length).toBeGreaterThan(0);
  return { ...kit, ids };
}

test.each([
  [8000, 20],
  [32_000, 150],
  [200_000, 700],
])(
  "with a summariser ten times slower than a reply, none of 500 turns waits (window %i)",
  async (window, tokens) => {
    // Time is counted in replies. A turn that waited for a summary would stop the clock, and the test would never end.
    // Loading these on first use takes real time, in which hundreds of turns can pass.
    await import("../../src/manager/compact/compact-now.js");
    await import("../../src/manager/compact/memory-job.js");
    const workspaceless = { memoryFlush: () => undefined };
    const { say, slow, provider, eventsNamed } = background({
      window,
      compaction: { mode: "safeguard" },
      reply: () => filler(tokens),
      ...workspaceless,
    });
    const begun = new Map<unknown, number>();
    for (let turn = 0; turn < 500; turn++) {
      await say(filler(tokens, turn));
      await ticks(2);
      for (const call of [...slow.waiting]) {
        if (!begun.has(call)) begun.set(call, turn);
        if (turn - (begun.get(call) ?? 0) >= 10) slow.waiting.splice(slow.waiting.indexOf(call), 1)[0].finish();
      }
    }
    expect(eventsNamed("after_compaction").length).toBeGreaterThan(3);
    expect(eventsNamed("fit")).toEqual([]);
    expect(provider.stats).toEqual({ accepted: 500, refusedForSize: 0, invalid: 0 });
  },
  60_000,
);

describe("while a summary is being written", () => {
  test("blocking: messages that fit are answered, and appear once after it", async () => {
    const { say, slow, sessions, session } = await midSummary();
    expect((await session.status()).tokens).toBeLessThan((await session.status()).threshold);
    await say(filler(5, "second"));
    slow.open();
    await say(filler(1000, "third"));
    await sessions.settle();
    const context = await session.context();
    expect(textOf(context.messages[0])).toContain("It covers q0 a0");
    expect(labelsIn(context).slice(-3)).toEqual(["first", "second", "third"]);
  });

  test("a request that would not fit waits for that summary, and needs no other", async () => {
    const { say, slow, eventsNamed, sent } = await midSummary();
    const turn = say(filler(2500, "large"));
    await ticks(10);
    expect(sent).toHaveLength(1);
    slow.open();
    await turn;
    expect(textIn(sent[1])).toContain("It covers q0");
    expect(eventsNamed("after_compaction")).toHaveLength(1);
  });

  test.each(["reset", "delete", "branch"] as const)("a %s discards it", async (how) => {
    const { sessions, session, slow, ids, eventsNamed } = await midSummary();
    await (how === "branch" ? session.branch(ids[1]) : sessions[how]("chat"));
    await sessions.settle();
    expect(slow.waiting[0].request.signal.aborted).toBe(true);
    expect([...eventsNamed("after_compaction"), ...eventsNamed("compaction_failed")]).toEqual([]);
  });

  test("close settles it", async () => {
    const { sessions, slow, storage } = await midSummary();
    const closing = sessions.close();
    slow.open();
    await closing;
    const next = harness({ storage });
    await next.say(filler(1000));
    expect((await next.session.status()).compactionCount).toBe(1);
    expect(next.summariser.requests).toEqual([]);
  });

  test("a close that is aborted discards it", async () => {
    const { sessions, slow } = await midSummary();
    await expect(sessions.close({ signal: AbortSignal.abort() })).rejects.toMatchObject({ name: "AbortError" });
    expect(slow.waiting[0].request.signal.aborted).toBe(true);
  });

  test("the memory flush has come first, and the notices reach a later turn", async () => {
    let flushes = 0;
    const { say, slow, sessions } = await midSummary({
      memoryFlush: () => void flushes++,
      compaction: { notifyUser: true },
    });
    expect(flushes).toBe(1);
    await say(filler(1000));
    slow.open();
    await sessions.settle();
    expect(flushes).toBe(1);
    expect((await say("Hello")).notices).toContain("🧹 Compaction complete");
  });
});

test("chunks that finished before a timeout are not summarised again", async () => {
  let isSlow = true;
  const summarise = (request: LlmRequest) =>
    isSlow && !labelsIn(request).includes("q0") ? new Promise<string>(() => {}) : "Notes.";
  const config = {
    models: { "test/small": { contextWindow: 2500 } },
    compaction: { mode: "default" as const, model: "small", timeoutSeconds: 0.05 },
  };
  const { session, sessions, say, clock, summariser, eventsNamed } = harness({ summarise, config });
  await session.append(exchanges(10, 250));
  await say("One");
  await sessions.settle();
  expect(eventsNamed("compaction_failed")).toHaveLength(1);
  isSlow = false;
  clock.advance(60_000);
  await say(filler(1000, "two"));
  await sessions.settle();
  expect(eventsNamed("after_compaction")).toHaveLength(1);
  expect(labelsIn(...summariser.requests).filter((label) => label === "q0")).toHaveLength(1);
});

test("with background off, nothing is left running when a turn resolves", async () => {
  const { session, say, eventsNamed } = harness({ compaction: { background: false } });
  await session.append(exchanges(10, 250));
  await say("Under the threshold.");
  await ticks();
  expect(eventsNamed("before_compaction")).toEqual([]);
  await say(filler(1000));
  expect(eventsNamed("after_compaction")).toHaveLength(1);
});

test("turns, resets and aborts that race with summaries lose and repeat nothing", async () => {
  const kinds = [
    "turn",
    "turn",
    "turn",
    "tools",
    "tools",
    "abort",
    "append",
    "finish",
    "finish",
    "fail",
    "compact",
  ] as const;
  const action = fc.record({
    kind: fc.oneof({ weight: 30, arbitrary: fc.constantFrom(...kinds) }, fc.constant("reset" as const)),
    tokens: fc.integer({ min: 100, max: 1500 }),
    pause: fc.nat(3),
  });
  let compactions = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(action, { minLength: 40, maxLength: 80 }),
      fc.boolean(),
      async (actions, truncateAfterCompaction) => {
        const { sessions, session, provider, slow, clock, sent, eventsNamed } = background({
          compaction: { truncateAfterCompaction },
        });
        let stored: string[] = [];
        const running: Promise<unknown>[] = [];
        for (const [index, { kind, tokens, pause }] of actions.entries()) {
          const label = `m${index}`;
          clock.advance(3_600_000);
          if (kind === "finish" || kind === "fail") slow.waiting.shift()?.[kind]();
          else if (kind === "compact")
            running.push(session.compact().catch(({ code }) => expect(code).toBe("COMPACTION_FAILED")));
          else if (kind === "reset") running.push(sessions.reset("chat"));
          else if (kind === "append")
            running.push(session.append({ role: "user", content: filler(50, label) }).then(() => stored.push(label)));
          else {
            const stop = new AbortController();
            const turn = sessions.turn(
              "chat",
              filler(tokens, label),
              async (inside) => {
                stored.push(label);
                if (kind === "tools")
                  await inside.append(toolRound(filler(tokens, `${label}r`))).then(() => stored.push(`${label}r`));
                if (kind === "abort") void ticks(pause).then(() => stop.abort());
                await inside.step(provider);
              },
              { signal: stop.signal },
            );
            running.push(turn.catch((error) => expect(error).toBe(stop.signal.reason)));
          }
          if (index === 0) sessions.on("reset", () => stored.splice(0));
          await ticks(pause);
        }
        slow.open();
        await Promise.all(running);
        await sessions.settle();
        for (const { messages } of sent) {
          const labels = labelsIn({
            messages: messages.filter((message) => !/<summary>|^\[Recalled/.test(textOf(message))),
          });
          expect(labels).toEqual([...new Set(labels)]);
        }

        // One last summary of everything also redoes any that was provisional.
        await sessions.turn("chat", "The end.", (inside) => inside.step(provider));
        const { summary = "" } = await session.compact();
        stored = stored.sort();
        expect(/covers ([\w ]*);/.exec(summary)?.[1].split(" ").filter(Boolean).sort()).toEqual(stored);
        expect(provider.stats.invalid).toBe(0);
        compactions += eventsNamed("after_compaction").length;
      },
    ),
    { seed: 2027, endOnFailure: true, numRuns: Number(process.env.PROPERTY_RUNS ?? 40) },
  );
  expect(compactions).toBeGreaterThan(150);
});

describe("a summary from the session's own model", () => {
  const frame = { system: "You are helpful.", tools: [{ name: "read" }] };

  async function warm({ cacheRead = true, summary = "Notes." as string | AssistantMessage, ...options }) {
    const kit = harness({ summarise: (request) => (request.tools ? summary : "Goal: staged notes."), ...options });
    const strict = strictProvider({ contextWindow: 8000, countTokens: cheapCount });
    const sent: LlmRequest[] = [];
    const caching: Llm = async (request) => {
      sent.push(request);
      const answer = await strict(request);
      const { input = 0, output = 0 } = answer.usage ?? {};
      return cacheRead ? { ...answer, usage: { input: 0, output, cacheRead: input, cacheWrite: 0 } } : answer;
    };
    const say = (text: string) => kit.sessions.turn("chat", text, (turn) => turn.step(caching, frame));
    await kit.session.append(exchanges(4, 200));
    await say("Hello");
    return { ...kit, say, sent, strict };
  }

  test("extends the last request, so that the cache pays for it", async () => {
    const { session, summariser, sent, strict } = await warm({});
    expect((await session.compact({ instructions: "Mind the dates." })).summary).toMatch(/^Notes\./);
    const [request] = summariser.requests;
    expect(request).toMatchObject({ ...frame, purpose: "summary" });
    expect(request.messages.slice(0, -2)).toEqual(sent[0].messages);
    expect(textOf(request.messages.at(-1) as never)).toContain("Mind the dates.");
    await strict(request);
  });

  test("is used in safeguard mode when it has some of the headings", async () => {
    const { session } = await warm({ summary: "## Goal\nShip it.", compaction: { mode: "safeguard" } });
    expect((await session.compact()).summary).toMatch(/^## Goal\nShip it\./);
  });

  test("gets in full what the model saw only in part", async () => {
    const { session, summariser, say, clock } = await warm({
      config: { contextPruning: { mode: "cache-ttl", keepLastAssistants: 1 } },
    });
    await session.append([...toolRound(`${filler(600)} THE MIDDLE ${filler(600)}`), ...exchanges(1, 10)]);
    clock.advance(600_000);
    await say("Again");
    await session.compact();
    const { messages } = summariser.requests[0];
    expect(textIn({ messages: messages.slice(0, -1) })).toMatch(/^(?![\s\S]*THE MIDDLE)<q0>/);
    expect(textOf(messages.at(-1) as never)).toContain("THE MIDDLE");
  });

  test.each([
    ["the provider reports no cache hits", { cacheRead: false }, 0],
    ["the cache has gone cold", {}, 301_000],
    ["another model summarises", { compaction: { model: "other/model" } }, 0],
    ["the model calls a tool instead", { summary: toolCallAnswer("Let me look.", toolCall("read")) }, 0],
    ["the model keeps silent, as its system prompt allows", { summary: "NO_REPLY" }, 0],
    [
      "the model answers in its role, with none of the headings",
      { summary: "Sorry, I only help with orders.", compaction: { mode: "safeguard" as const } },
      0,
    ],
  ])("is written in stages when %s", async (_, options, pause) => {
    const { session, clock } = await warm(options);
    clock.advance(pause);
    expect((await session.compact()).summary).toMatch(/^Goal: staged notes\./);
  });
});

test("work that a turn's last answer sets off goes on after the turn has ended", async () => {
  const warnings: string[] = [];
  const { say, slow, session, sessions } = background({
    reply: () => filler(2500),
    logger: { info() {}, warn: (text) => warnings.push(text) },
  });
  slow.open();
  for (let turn = 0; turn < 3; turn++) {
    await say("Go on.");
    await sessions.settle();
  }
  expect(warnings).toEqual([]);
  expect((await session.status()).compactionCount).toBeGreaterThan(0);
});
