import { setTimeout as sleep } from "node:timers/promises";
import { memoryStorage, type Session, type SessionManager } from "threadkeep";
import { scriptedLlm, textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { filler, textIn } from "../support/harness.js";
import { busy, channel, fail, idOf, pause, shown, stores, talk, unwanted, waiting } from "./stores.js";
import { coded, manager, never, say, texts } from "./support.js";

const KEY = expect.stringMatching(/:c$/);
const all = stores();

describe.each(all)("send, on %s", (_, pair) => {
  it.each(["a redelivery", "no input"])("is tried again by a turn with %s, and no model call", async (how) => {
    const { here, there } = await pair();
    const { sent, send } = channel();
    await expect(here.turn("c", "q", say("a"), { messageId: "1", send: fail })).rejects.toThrow("503");
    const duplicate = await there.turn("c", "q", unwanted, { messageId: "1" });
    expect(duplicate).toMatchObject({ kind: "duplicate", text: "a", deliver: false });
    expect(await waiting(there)).toEqual([KEY]);
    for (const one of [there, here])
      await (how === "no input"
        ? one.turn("c", null, unwanted, { send })
        : one.turn("c", "q", unwanted, { messageId: "1", send }));
    expect([sent, await waiting(there)]).toEqual([["a"], []]);
  });

  it("sends an older answer first, across a reset, and never a silent one", async () => {
    const { here, there } = await pair();
    const { sent, send } = channel();
    await here.turn("c", "q1", say("a1"), { send: fail }).catch(() => {});
    await there.reset("c");
    for (const text of ["a2", "NO_REPLY"]) await there.turn("c", "q", say(text), { send });
    expect([sent, await waiting(here)]).toEqual([["a1", "a2"], []]);
  });

  it("answers once and sends at least once, at whichever write the process dies", async () => {
    const { here, there, hooks } = await pair();
    let left = -1;
    let writes = 0;
    for (; left < 0; writes++) {
      const [chat, { sent, send }] = [`c${writes}`, channel()];
      await there.receive(chat, "q");
      left = writes;
      hooks.before = (method) => (/Row$|^(append|sync)/.test(method) && left-- <= 0 ? fail() : undefined);
      await here.turn(chat, null, say("a"), { send }).catch(() => {});
      for (const key of await waiting(there)) await there.turn({ key }, null, say("a"), { send });
      expect([await shown(there.open(chat)), sent[0], await waiting(there)]).toEqual([["q", "a"], "a", []]);
    }
    expect(writes).toBeGreaterThan(3);
  });
});

describe.each(all)("a turn's outcome, on %s", (_, pair) => {
  it("names the stored entries, and says if the answer was cut short", async () => {
    const { here } = await pair();
    const cut = await here.turn("c", "q", (s) => s.step(scriptedLlm([{ ...textAnswer("a"), stopReason: "length" }])));
    expect(cut).toMatchObject({ cutShort: true, entryIds: (await here.open("c").messages()).map(({ id }) => id) });
    expect((await here.turn("c", "q", say("a"))).cutShort).toBeUndefined();
  });

  it("is idle, and makes nothing, where nothing waits", async () => {
    const { here, storage } = await pair();
    const { handled, end } = await here.begin("c", null);
    expect([handled, await end(), await here.abort("c")]).toMatchObject([
      true,
      { kind: "idle", deliver: false },
      false,
    ]);
    expect([await here.list(), await storage.listLogs()]).toEqual([[], []]);
  });

  it.each(["plain", "compacted", "overheard"])(
    "stores a retried text once (%s), and a repeated one twice",
    async (how) => {
      const { here, there } = await pair();
      for (const one of [here, there]) await expect(one.turn("c", "pay", fail)).rejects.toThrow("503");
      expect(await waiting(there)).toEqual([KEY]);
      if (how === "compacted") await here.open("c").compact();
      if (how === "overheard") await here.receive("c", "chatter", { answer: false });
      for (const one of [here, there]) await one.turn("c", "pay", say("paid"));
      expect((await shown(here.open("c"))).filter((text) => text !== "chatter")).toEqual([
        "pay",
        "paid",
        "pay",
        "paid",
      ]);
    },
  );

  it.each(["approved", "overtaken"])("rests for an approval, which is then %s", async (how) => {
    const { here, there } = await pair();
    const call = { ...toolCall("pay"), awaitingApproval: true };
    await here.turn("c", "pay", (session) => session.step(scriptedLlm([toolCallAnswer(call)])));
    expect([await waiting(there), (await there.open("c").status()).pendingCalls]).toMatchObject([
      [],
      [{ id: call.id }],
    ]);
    const llm = scriptedLlm(["ok"]);
    await there.turn("c", how === "approved" ? null : "wait", async (session) => {
      for (const { id } of (await session.status()).pendingCalls)
        await session.append({ role: "toolResult", toolCallId: id, content: "PAID" });
      await session.step(llm);
    });
    expect(textIn(...llm.requests)).toMatch(how === "approved" ? /^pay\s+PAID$/ : /did not run.*\nwait$/);
    expect((await here.turn("c", null, unwanted)).kind).toBe("idle");
  });

  it("does not tell a sub-agent that the call which started it was interrupted", async () => {
    const { here } = await pair();
    await here.turn("c", "go", async (session) => {
      await session.step(scriptedLlm([toolCallAnswer(toolCall("spawn"))]));
      expect((await texts(await session.fork("child"))).join()).toMatch(/being dealt with/);
    });
  });

  it.each(["signal", "abort", "summariser", "storage"])(
    "resolves though its last compaction meets: %s",
    async (what) => {
      const summary = pause();
      const { here, there, hooks } = await pair({
        model: { id: "acme/small", contextWindow: 8000 },
        llm: scriptedLlm(() => summary.wait().then(() => (what === "summariser" ? fail() : "Notes."))),
        config: { compaction: { background: false } },
        memoryFlush: false,
      });
      const [stop, answer] = [new AbortController(), filler(4000)];
      await here.turn("c", filler(1500), say(filler(1500)));
      const turn = here.turn("c", "q", say(answer), { messageId: "1", signal: stop.signal });
      await summary.reached;
      if (what === "signal") stop.abort();
      if (what === "abort") await here.abort("c");
      if (what === "storage") hooks.before = fail;
      summary.open();
      expect(await turn).toMatchObject({ kind: "reply", text: answer, deliver: true });
      expect(await there.turn("c", "q", unwanted, { messageId: "1" })).toMatchObject({
        kind: "duplicate",
        text: answer,
      });
    },
  );

  it.each(["updateRow", "getRow", "statLog", "listRows"])(
    "resolves though %s fails after the answer",
    async (broken) => {
      const { here, there, hooks } = await pair();
      const { sent, send } = channel();
      const run = async (session: Session) => {
        await say("a")(session);
        hooks.before = (method) => method === broken && fail();
      };
      expect(await here.turn("c", "q", run, { send })).toMatchObject({ kind: "reply", text: "a" });
      expect(sent).toEqual(["a"]);
      await there.turn("c", null, unwanted, { send });
      expect(await waiting(there)).toEqual([]);
    },
  );
});

describe.each(all)("abort, on %s", (_, pair) => {
  it.each(["here", "there", "signal"] as const)("stops a tool from %s, and tells the model", async (by) => {
    const kit = await pair();
    const [tool, stop, { sent, send }] = [pause(), new AbortController(), channel()];
    let signal: AbortSignal | undefined;
    const run = async (session: Session) => {
      signal = session.signal;
      await session.step(scriptedLlm([toolCallAnswer(toolCall("wipe"))]));
      await tool.wait();
    };
    await kit.there.receive("c", "wipe it");
    const turn = kit.here.turn("c", null, run, { signal: stop.signal, send }).catch((error) => error);
    await tool.reached;
    if (by === "signal") stop.abort();
    else expect(await kit[by].abort("c")).toBe(true);
    expect(await turn).toMatchObject(by === "signal" ? { name: "AbortError" } : coded("TURN_ABORTED"));
    expect([signal?.aborted, await waiting(kit.there), await kit.there.abort("c")]).toEqual([true, [], false]);
    expect((await kit.there.turn("c", null, unwanted, { send })).kind).toBe("idle");
    await kit.there.turn("c", "next", say("ok"), { send });
    expect((await texts(kit.here.open("c"))).join()).toMatch(/wipe it.*stopped.*next/s);
    expect(sent).toEqual(["ok"]);
  });

  it("spares the turns that are queued", async () => {
    const { here, there } = await pair();
    const { turn } = await busy(here, "c");
    const queued = [here, there].map((one) => one.turn("c", "next", say("ok")));
    await there.abort("c");
    await expect(turn).rejects.toMatchObject(coded("TURN_ABORTED"));
    expect(await Promise.all(queued)).toMatchObject([{ text: "ok" }, { text: "ok" }]);
  });

  it("can be called from the turn itself, and for a turn whose process died", async () => {
    const { here, there, die } = await pair();
    await expect(here.turn("c", "q", () => here.abort("c").then(never))).rejects.toMatchObject(coded("TURN_ABORTED"));
    const { finish } = await busy(here, "c");
    die();
    await finish().catch(() => {});
    expect([await waiting(there), await there.abort("c"), await waiting(there)]).toEqual([[KEY], true, []]);
  });
});

describe.each(all)("slow work, on %s", (_, pair) => {
  type Work = (sessions: SessionManager, wait: () => Promise<void>) => Promise<unknown>;
  const slowModel = (wait: () => Promise<void>) => scriptedLlm(() => wait().then(() => "SECRET"));
  const work: Record<string, Work> = {
    run: (one, wait) => one.turn("c", "q", (session) => wait().then(() => say("SECRET")(session))),
    send: (one, wait) => one.turn("c", "q", say("SECRET"), { send: wait }),
    step: async (one, wait) => {
      const { session, end } = await one.begin("c", "q");
      return session.step(slowModel(wait)).finally(end);
    },
    command: (one) => one.turn("c", "/compact", unwanted),
    branch: async (one) => one.open("c").branch(await idOf(one.open("c"), "a1"), { summary: true }),
  };
  const unlocked: Record<string, Work> = {
    compact: (one) => one.open("c").compact(),
    "step outside a turn": (one, wait) => one.open("c").step(slowModel(wait)),
  };
  async function start(name: string, writeLock: object) {
    const slow = pause();
    const kit = await pair({
      commands: {},
      llm: slowModel(slow.wait),
      config: { compaction: { mode: "default" }, session: { writeLock } },
    });
    onTestFinished(slow.open);
    await talk(kit.there, 1, 2);
    const outcome = { ...work, ...unlocked }[name](kit.here, slow.wait).then(
      () => "resolved",
      (error) => error.code,
    );
    await slow.reached;
    return { ...kit, outcome, open: slow.open };
  }

  it.each(Object.keys(work))("keeps its key past maxHoldMs: %s", async (name) => {
    const { there, outcome, open } = await start(name, { maxHoldMs: 30 });
    const next = there.turn("c", "still there?", say("yes"));
    expect(await Promise.race([next, sleep(300, "held")])).toBe("held");
    open();
    expect([await outcome, (await next).text]).toEqual(["resolved", "yes"]);
  });

  describe.each(["reset", "delete"] as const)("that meets a %s after staleMs", (how) => {
    it.each(Object.keys({ ...work, ...unlocked }))("leaves nothing in the next session: %s", async (name) => {
      const { here, there, storage, outcome, open } = await start(name, { maxHoldMs: 30, staleMs: 400 });
      expect(await there[how]("c")).toBe("done");
      await there.turn("c", "fresh", say("ok"));
      const logs = async () => (await storage.listLogs()).map((log) => log.name).sort();
      const before = await logs();
      open();
      await outcome;
      expect([await texts(here.open("c")), await logs()]).toEqual([["fresh", "ok"], before]);
    });
  });

  it.each(["send", "command"])("does not bring a deleted row back: %s", async (name) => {
    const { there, outcome, open } = await start(name, { maxHoldMs: 30, staleMs: 400 });
    await there.delete("c");
    open();
    await outcome;
    expect(await there.list()).toEqual([]);
  });

  const operations: Record<string, (sessions: SessionManager) => Promise<unknown>> = {
    turn: (one) => one.turn("c", null, say("a"), { send: () => {} }),
    replace: (one) => one.turn("c", "edit", say("a"), { replace: "q1" }),
    receive: (one) => one.receive("c", "q"),
    command: (one) => one.receive("c", "/new"),
    abort: (one) => one.abort("c"),
    list: (one) => one.list({ waiting: true }),
    reset: (one) => one.reset("c"),
    delete: (one) => one.delete("c"),
    cleanup: (one) => one.cleanup(),
    messages: (one) => one.open("c").messages(),
    retract: (one) => one.open("c").retract("q1"),
    compact: (one) => one.open("c").compact(),
    branch: (one) => one.open("c").branch(null),
    fork: (one) => one.open("c").fork("child"),
  };
  it.each(Object.keys(operations))("is finished by close, if it has just begun: %s", async (name) => {
    const { here, there } = await pair({ commands: {} });
    await talk(here, 1);
    await here.receive("c", "q2");
    const outcomes = await Promise.allSettled([operations[name](here), here.close()]);
    expect(outcomes.filter(({ status }) => status === "rejected")).toEqual([]);
    expect((await there.turn("c", "next", say("ok"))).text).toBe("ok");
  });
});

it.each([
  ["leaves the mark of a turn that has taken its place", { id: "another" }, { id: "another" }],
  ["clears a mark that has been damaged", { id: 7 }, undefined],
])("as it ends, a turn %s", async (_, openTurn, left) => {
  const storage = memoryStorage();
  const { key } = await manager({ storage }).turn("a", "Hello", async (session) => {
    await say("Hi")(session);
    await storage.updateRow(session.key, (row) => row && { ...row, openTurn });
  });
  expect((await storage.getRow(key))?.openTurn).toEqual(left);
});
