import { readdirSync } from "node:fs";
import { memoryStorage, parseSessionKey, type Session, textOf } from "threadkeep";
import { scriptedLlm, textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, it, vi } from "vitest";
import { tempDir } from "../support/temp-dir.js";
import { coded, gate, manager, say, texts, user } from "./support.js";

describe("a turn", () => {
  it("gives the last answer, and notes it on the row", async () => {
    let time = 0;
    const sessions = manager({ now: () => ++time });
    expect(await sessions.turn("a", "hi", () => {})).toMatchObject({ kind: "empty", deliver: false });
    const { sessionId, key, ...result } = await sessions.turn("b", "hi", say("hello"));
    const entryIds = (await sessions.open("b").history()).map(({ id }) => id);
    expect(result).toEqual({ kind: "reply", text: "hello", deliver: true, entryIds });
    expect(await sessions.list()).toMatchObject([{ key, sessionId, model: "small" }, { key: "agent:main:chat:a" }]);
    expect(await sessions.open("b").status()).toMatchObject({ sessionId, messageCount: 2 });
  });

  it("comes in two halves, and its session works afterwards", async () => {
    const turn = await manager().begin("a", "hi");
    await turn.session.prepare();
    await turn.session.record(textAnswer("hello"));
    expect(await turn.end()).toEqual(await turn.end());
    await turn.session.append(user("later"));
    expect(await texts(turn.session)).toEqual(["hi", "hello", "later"]);
  });

  it("rethrows a failed write at its end, even one that it swallowed", async () => {
    const storage = memoryStorage();
    const sessions = manager({ storage });
    const turn = await sessions.begin("a", "hi");
    const full = new Error("disk full");
    vi.spyOn(storage, "appendLog").mockRejectedValueOnce(full);
    await say("lost")(turn.session).catch(() => {});
    await expect(turn.end()).rejects.toBe(full);
    expect((await sessions.turn("a", "again", say("kept"))).text).toBe("kept");
  });
});

describe("the manager", () => {
  it("creates nothing for a session that is only read", async () => {
    const dir = tempDir();
    const sessions = manager({ dir });
    const session = sessions.open("a");
    expect([await texts(session), await session.history(), await sessions.list()]).toEqual([[], [], []]);
    expect((await session.status()).sessionId).toBeUndefined();
    await sessions.close();
    expect(readdirSync(dir)).toEqual([]);
  });

  it("sets and removes fields of a row", async () => {
    const session = manager().open("a");
    await session.update({ label: "x", displayName: "y" });
    const row = await session.update((old) => ({ ...old, label: undefined, seen: old.label }));
    expect(row).toMatchObject({ displayName: "y", seen: "x" });
    expect(row).not.toHaveProperty("label");
  });

  it("tells listeners until they stop, whatever another listener throws", async () => {
    const warn = vi.fn();
    const sessions = manager({ logger: { warn } });
    const heard = vi.fn();
    sessions.on("after_compaction", () => Promise.reject(new Error("listener fault")));
    const stop = sessions.on("after_compaction", heard);
    for (const text of ["one", "two"]) {
      await sessions.turn("a", text, say("ok ".repeat(500)));
      await sessions.open("a").compact();
      stop();
    }
    expect(heard.mock.calls).toMatchObject([[{ key: "agent:main:chat:a", trigger: "manual" }]]);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("listener fault"));
  });

  it("closes after running and queued turns, and refuses new ones", async () => {
    const sessions = manager();
    const finished: string[] = [];
    for (const text of ["1", "2"])
      void sessions.turn("a", text, async (session) => finished.push(textOf(await say(text)(session))));
    const closing = sessions.close();
    await expect(sessions.turn("a", "3", say("3"))).rejects.toMatchObject(coded("MANAGER_CLOSED"));
    await closing;
    expect(finished).toEqual(["1", "2"]);
  });
});

describe("a message that comes again", () => {
  const options = { messageId: "m1" };

  it("is acknowledged as a duplicate only once the answer whose flush failed is on disk", async () => {
    const storage = memoryStorage();
    const sessions = manager({ storage });
    const syncLog = vi.spyOn(storage, "syncLog");
    const answerAsDiskFails = async (session: Session) => {
      await say("hello")(session);
      syncLog.mockRejectedValue(new Error("EIO"));
    };
    const send = () => sessions.turn("a", "hi", answerAsDiskFails, { messageId: "1" });
    await expect(send()).rejects.toThrow("EIO");
    await expect(send()).rejects.toThrow("EIO");
    syncLog.mockRestore();
    expect((await send()).kind).toBe("duplicate");
  });

  it("is stored once, and is a duplicate once answered, also after a compaction and a restart", async () => {
    const storage = memoryStorage();
    const send = (run: Parameters<ReturnType<typeof manager>["turn"]>[2]) =>
      manager({ storage }).turn("a", "hi", run, options);
    await expect(send((session) => session.step(scriptedLlm([new Error("outage")])))).rejects.toThrow("outage");
    expect((await send(say("hello ".repeat(500)))).kind).toBe("reply");
    const session = manager({ storage }).open("a");
    expect(await texts(session)).toHaveLength(2);
    expect(await send(say("again"))).toMatchObject({ kind: "duplicate", deliver: false });
    await session.compact();
    expect((await session.status()).compactionCount).toBe(1);
    expect((await send(say("again"))).kind).toBe("duplicate");
  });

  it("is answered once when both copies arrive together", async () => {
    const sessions = manager();
    const results = await Promise.all([1, 2].map(() => sessions.turn("a", "hi", say("hello"), options)));
    expect(results.map(({ kind }) => kind)).toEqual(["reply", "duplicate"]);
  });
});

describe("an append from outside a turn", () => {
  it("false-conflict: during a model call it does not wait, and follows the answer", async () => {
    const sessions = manager();
    const outside = sessions.open("a");
    const llm = scriptedLlm(async () => {
      await Promise.all([outside.append(user("sub-agent result")), outside.update({ estimatedCostUsd: 2 })]);
      return "hello";
    });
    expect((await sessions.turn("a", "hi", (session) => session.step(llm))).text).toBe("hello");
    expect(await texts(outside)).toEqual(["hi", "hello", "sub-agent result"]);
    expect((await outside.status()).row).toMatchObject({ estimatedCostUsd: 2, model: "small" });
  });

  it("never comes between a call and its result", async () => {
    const sessions = manager();
    const llm = scriptedLlm([toolCallAnswer("looking", toolCall("read", {}, "t1")), "done"]);
    const called = gate();
    const noted = called.opened.then(() => sessions.open("a").append(user("note")));
    await sessions.turn("a", "hi", async (session) => {
      await session.step(llm);
      called.open();
      await noted;
      await session.append({ role: "toolResult", toolCallId: "t1", content: "result" });
      await session.step(llm);
    });
    expect(llm.requests[1]?.messages.map(textOf)).toEqual(["hi", "looking", "result", "note"]);
  });
});

describe("routing", () => {
  const from = (peer: string) => ({ channel: "matrix", peer });

  it.each([
    ["shared-dm: by default one person's secret does not reach the next", "1", "2"],
    ["id-folding: peers that differ only in case have a session each", "@Ab:x", "@ab:x"],
  ])("%s", async (_name, first, second) => {
    const sessions = manager();
    const a = await sessions.turn(from(first), "secret", say("noted"));
    const b = await sessions.turn(from(second), "hi", say("hello"));
    expect(await texts(sessions.open(from(second)))).toEqual(["hi", "hello"]);
    expect(Object.values(parseSessionKey(a.key) ?? {})).toContain(first);
    expect(Object.values(parseSessionKey(b.key) ?? {})).toContain(second);
  });

  it("route-overwrite: a heartbeat changes no route, and each reply goes to its own origin", async () => {
    const sessions = manager({ config: { session: { dmScope: "main" } } });
    const results = await Promise.all(["1", "2"].map((peer) => sessions.turn(from(peer), "hi", say("hello"))));
    expect(results.map(({ route }) => route?.to)).toEqual(["1", "2"]);
    const beat = await sessions.turn({ ...from("3"), to: "group-9" }, "beat", say("ok"), { source: "heartbeat" });
    expect(beat.route?.to).toBe("group-9");
    expect((await sessions.turn({ main: true }, "job", say("ok"), { source: "cron" })).route?.to).toBe("2");
    expect(await sessions.list()).toMatchObject([{ lastTo: "2", route: { target: { to: "2" } } }]);
  });
});
