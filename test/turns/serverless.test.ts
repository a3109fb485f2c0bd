import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import {
  createSessionManager,
  type Llm,
  memoryStorage,
  type SessionManager,
  type SessionManagerOptions,
  type Storage,
} from "threadkeep";
import { streamTurn } from "threadkeep/ai-sdk";
import { scriptedLlm, strictProvider } from "threadkeep/testing";
import { afterEach, describe, expect, it, vi } from "vitest";
import { cheapCount, filler } from "../support/harness.js";

const WINDOW = 8000;
const provider = strictProvider({ contextWindow: WINDOW, countTokens: cheapCount, reply: scriptedLlm(() => "OK.") });
const summarise = scriptedLlm(() => "Goal: A good summary.");
const never = new Promise<never>(() => {});

const managerOn = (storage: Storage, options: Partial<SessionManagerOptions> = {}) =>
  createSessionManager({
    storage,
    model: { id: "test/model", contextWindow: WINDOW },
    llm: summarise,
    tokenCounter: cheapCount,
    config: { compaction: { mode: "default" } },
    ...options,
  });

const say = (sessions: SessionManager, tokens = 200) =>
  sessions.turn("chat", filler(tokens), (session) => session.step(provider));

async function loops(count = 20) {
  for (let loop = 0; loop < count; loop++) await new Promise(setImmediate);
}

/** Releasing a lock takes a while, as it does over a network. */
function slowToRelease() {
  const inner = memoryStorage();
  const locks = { held: 0 };
  const lock: Storage["lock"] = async (key, options) => {
    const taken = await inner.lock(key, options);
    if (key.includes("maintenance")) return taken;
    const release = taken.release.bind(taken);
    locks.held += 1;
    taken.release = async () => {
      await loops();
      await release();
      locks.held -= 1;
    };
    return taken;
  };
  return { storage: { ...inner, lock, lockAndRead: undefined, forAgent: undefined }, locks };
}

function streamingModel(end: "finish" | "error" = "finish") {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const chunks = [
    { type: "text-start", id: "t" },
    { type: "text-delta", id: "t", delta: "Hello there." },
    { type: "text-end", id: "t" },
    end === "finish"
      ? { type: "finish", finishReason: { unified: "stop", raw: "stop" }, usage }
      : { type: "error", error: new Error("broken") },
  ];
  return new MockLanguageModelV4({ doStream: async () => ({ stream: simulateReadableStream({ chunks }) }) as never });
}

afterEach(() => void vi.useRealTimers());

describe("a response ends after its turn has let go of the key", () => {
  it("with turn and with end", async () => {
    const { storage, locks } = slowToRelease();
    const sessions = managerOn(storage);
    await say(sessions);
    expect(locks.held).toBe(0);
    const open = await sessions.begin("chat", "Hi");
    expect(locks.held).toBe(1);
    await open.end();
    expect(locks.held).toBe(0);
  });

  for (const end of ["finish", "error"] as const)
    it.each(["toUIMessageStreamResponse", "toTextStreamResponse"] as const)(
      `with %s and a last ${end}`,
      async (how) => {
        const { storage, locks } = slowToRelease();
        const settings = { model: streamingModel(end), prompt: "Hi", onError() {} };
        const result = await streamTurn(managerOn(storage), "chat", settings);
        expect(await result[how]().text()).toContain("Hello there.");
        expect(locks.held).toBe(0);
      },
    );
});

describe("waitUntil", () => {
  function host() {
    const given: Promise<void>[] = [];
    return { waitUntil: (work: Promise<void>) => void given.push(work), drain: () => Promise.all(given.splice(0)) };
  }

  it("covers summaries and flushes with what it was given by the time of the reply", async () => {
    const storage = memoryStorage();
    let running = 0;
    const slowly = async () => {
      running += 1;
      await loops();
      running -= 1;
    };
    const llm: Llm = (request) => slowly().then(() => summarise(request));
    for (let turn = 0; turn < 40; turn++) {
      const { waitUntil, drain } = host();
      const sessions = managerOn(storage, { waitUntil, llm, memoryFlush: slowly });
      sessions.on("fit", () => expect.soft("a request waited").toBeUndefined());
      await say(sessions);
      await drain();
      await loops(2);
      expect(running).toBe(0);
    }
    const [row] = await managerOn(storage).list();
    expect(row).toMatchObject({ compactionCount: 1, memoryFlushAt: expect.any(Number) });
    expect(Object.keys(row ?? {})).not.toContain("unfinishedBackground");
  });

  it.each(["finish", "error"] as const)("covers a stream that nobody reads, with a last %s", async (end) => {
    const { storage, locks } = slowToRelease();
    const { waitUntil, drain } = host();
    const sessions = managerOn(storage, { waitUntil });
    await streamTurn(sessions, "chat", { model: streamingModel(end), prompt: "Hi", onError() {} });
    expect(locks.held).toBe(1);
    await drain();
    expect(locks.held).toBe(0);
  });

  it("covers a summary that the answer itself makes due", async () => {
    const { waitUntil, drain } = host();
    const logger = { warn: vi.fn() };
    const sessions = managerOn(memoryStorage(), { waitUntil, logger });
    for (let turn = 0; turn < 10; turn++) await say(sessions);
    await sessions.turn("chat", "Go on", (session) => session.step(scriptedLlm(() => filler(1000))));
    await sessions.turn("chat", "Go on", (session) => session.append({ role: "assistant", content: filler(3500) }));
    await drain();
    expect(logger.warn).not.toHaveBeenCalled();
    expect((await sessions.list())[0]?.compactionCount).toBe(1);
  });

  it("may throw", async () => {
    const waitUntil = () => {
      throw new Error("outside a request");
    };
    const sessions = managerOn(memoryStorage(), { waitUntil });
    for (let turn = 0; turn < 30; turn++) await say(sessions).then(() => sessions.settle());
    expect((await sessions.list())[0]?.compactionCount).toBe(1);
  });
});

describe("a host without waitUntil", () => {
  /** Each turn has a process of its own, in which no call that is made after the reply ever returns. */
  async function shortLived(storage: Storage, turns: number, options: Partial<SessionManagerOptions> = {}) {
    const calls = { lost: 0, summaries: 0, flushes: 0 };
    for (let turn = 0; turn < turns; turn++) {
      let hasReplied = false;
      const pay = async (kind: "summaries" | "flushes") => {
        await loops(3);
        if (hasReplied) calls.lost += 1;
        else calls[kind] += 1;
        if (hasReplied) await never;
      };
      const llm: Llm = (request) => pay("summaries").then(() => summarise(request));
      await say(managerOn(storage, { llm, memoryFlush: () => pay("flushes"), ...options }));
      hasReplied = true;
      await loops(40);
    }
    return calls;
  }

  it("loses two calls, and then has each summary and flush made in a turn", async () => {
    const storage = memoryStorage();
    const calls = await shortLived(storage, 90);
    const compactions = (await managerOn(storage).list())[0]?.compactionCount;
    expect(compactions).toBeGreaterThan(2);
    expect(calls).toMatchObject({ lost: 2, summaries: compactions });
    expect(calls.flushes).toBeGreaterThanOrEqual(compactions ?? 0);
    expect(calls.flushes).toBeLessThanOrEqual((compactions ?? 0) + 1);
  });

  it("has the flush of an expired session made in the turn", async () => {
    const storage = memoryStorage();
    await shortLived(storage, 30);
    const config = { session: { reset: { mode: "idle", idleMinutes: 1 } } } as const;
    const calls = await shortLived(storage, 1, { config, now: () => Date.now() + 3_600_000 });
    expect(calls).toEqual({ lost: 0, summaries: 0, flushes: 1 });
  });

  /** It would hang if a turn waited for the summariser. */
  async function expectNoWait(storage: Storage, options: Partial<SessionManagerOptions>, afterFirst = () => {}) {
    const llm = vi.fn(() => never);
    const sessions = managerOn(storage, { llm, ...options });
    await sessions.turn("other", "Hi", (session) => session.step(provider));
    afterFirst();
    while (((await sessions.list()).find(({ key }) => key.endsWith("chat"))?.totalTokens ?? 0) < 6300) {
      await say(sessions);
      await loops();
    }
    expect(llm).toHaveBeenCalledOnce();
  }

  it("goes back to the background once it has been seen to outlive a reply", async () => {
    const storage = memoryStorage();
    expect((await shortLived(storage, 30)).lost).toBe(2);
    vi.useFakeTimers({ toFake: ["setTimeout", "setInterval", "clearTimeout", "clearInterval", "Date"] });
    await expectNoWait(storage, {}, () => void vi.advanceTimersByTime(10_000));
  });

  it("goes back to the background once it is given a waitUntil", async () => {
    const storage = memoryStorage();
    expect((await shortLived(storage, 30)).lost).toBe(2);
    await expectNoWait(storage, { waitUntil() {} });
  });

  it("stops paying for calls that break while its one process is frozen", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    let isFrozen = false;
    let lost = 0;
    const llm: Llm = async (request) => {
      await loops(3);
      if (!isFrozen) return summarise(request);
      lost += 1;
      vi.setSystemTime(Date.now() + 60_000);
      throw new Error("socket hang up");
    };
    const sessions = managerOn(memoryStorage(), { llm });
    for (let turn = 0; turn < 70; turn++) {
      await say(sessions);
      isFrozen = true;
      await sessions.settle();
      isFrozen = false;
      vi.setSystemTime(Date.now() + 120_000);
    }
    expect(lost).toBe(2);
    expect((await sessions.list())[0]?.compactionCount).toBeGreaterThan(1);
  });
});
