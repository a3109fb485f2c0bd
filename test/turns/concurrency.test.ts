import { setImmediate } from "node:timers/promises";
import { memoryStorage, type Session } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { describe, expect, it, vi } from "vitest";
import { exchanges, harness } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { coded, gate, manager, never, say, texts, user } from "./support.js";

const numbers = Array.from({ length: 10 }, (_, n) => String(n));
const quickWatchdog = { session: { writeLock: { maxHoldMs: 30 } } };

describe("queues", () => {
  it("runs one key's turns in order, with or without a signal, while another key goes ahead", async () => {
    const sessions = manager();
    const first = await sessions.begin("a", "first");
    const turns = numbers.map((n, at) =>
      sessions.turn("a", n, say(`re ${n}`), at % 2 ? {} : { signal: new AbortController().signal }),
    );
    expect((await sessions.turn("b", "hi", say("free"))).text).toBe("free");
    await say("done")(first.session);
    await Promise.all([first.end(), ...turns]);
    expect(await texts(sessions.open("a"))).toEqual(["first", "done", ...numbers.flatMap((n) => [n, `re ${n}`])]);
  });

  it("keeps the order of turns that spell one key in two ways", async () => {
    const sessions = manager();
    const keys = ["agent:main:dm:42", "agent:main:direct:42"];
    await Promise.all(numbers.map((n, at) => sessions.turn({ key: keys[at % 2] }, n, say(`re ${n}`))));
    expect(await texts(sessions.open({ key: keys[0] }))).toEqual(numbers.flatMap((n) => [n, `re ${n}`]));
  });

  it("keeps two managers on one folder from interleaving or losing an update", async () => {
    const dir = tempDir();
    const managers = [manager({ dir }), manager({ dir })];
    await Promise.all(
      managers.flatMap((sessions, at) =>
        numbers.flatMap((n) => [
          sessions.turn("a", `${at}.${n}`, say(`${at}.${n}`)),
          sessions.open("a").update(({ count = 0 }) => ({ count: Number(count) + 1 })),
        ]),
      ),
    );
    for (const sessions of managers) {
      const all = await texts(sessions.open("a"));
      expect(new Set(all).size).toBe(20);
      expect(all).toEqual([...new Set(all)].flatMap((text) => [text, text]));
      expect(await sessions.list()).toMatchObject([{ count: 20 }]);
    }
  });

  it("lets a compaction that outlived its turn redo a stopgap, however many other conversations pass", async () => {
    const storage = memoryStorage();
    const earlier = harness({ storage }).session;
    await earlier.append(exchanges(3, 50));
    await earlier.compact({ provisional: true });
    const [asked, answer] = [gate(), gate()];
    const { sessions } = harness({
      storage,
      llm: async () => {
        asked.open();
        await answer.opened;
        return textAnswer("A good summary.");
      },
    });
    const turn = await sessions.begin("chat", "hi");
    await say("hello")(turn.session);
    const compacting = turn.session.compact();
    await asked.opened;
    await turn.end();
    for (const n of numbers) await sessions.turn(n, "hi", say("ok"));
    answer.open();
    expect(await compacting).toMatchObject({ compacted: true, provisional: false });
  });

  it("is not held up by a step that outlived its turn", async () => {
    const sessions = manager();
    const [asked, answer] = [gate(), gate()];
    const turn = await sessions.begin("a", "hi");
    const late = turn.session.step(async () => {
      asked.open();
      await answer.opened;
      return textAnswer("late");
    });
    await asked.opened;
    await turn.end();
    answer.open();
    await late;
    await sessions.turn("a", "next", say("ok"));
    expect(await texts(sessions.open("a"))).toEqual(["hi", "late", "next", "ok"]);
  });
});

describe("an abort", () => {
  async function expectAbort(start: (signal: AbortSignal) => Promise<unknown>) {
    const controller = new AbortController();
    const waiting = start(controller.signal);
    await setImmediate();
    controller.abort("stop");
    await expect(waiting).rejects.toBe("stop");
  }

  it("ends the wait for the queue, for another manager's lock and for close", async () => {
    const storage = memoryStorage();
    const [sessions, other] = [manager({ storage }), manager({ storage })];
    const turn = await sessions.begin("a", "hi");
    await expectAbort((signal) => sessions.turn("a", "queued", say("no"), { signal }));
    await expectAbort((signal) => other.turn("a", "locked out", say("no"), { signal }));
    await expectAbort((signal) => other.open("a").append(user("locked out"), { signal }));
    await expectAbort((signal) => turn.session.step(never, { signal }));
    await expectAbort((signal) => sessions.close({ signal }));
    await turn.end();
    await other.turn("a", "next", say("ok"));
    expect((await texts(other.open("a"))).join("\n")).toMatch(/^hi\s+next\s+ok$/);
  });

  it("ends the wait for a storage that does not answer", async () => {
    const sessions = manager({ storage: { ...memoryStorage(), getRow: never, findRows: never } });
    const target = { channel: "slack", peer: "U1" };
    await expectAbort((signal) => sessions.turn(target, "hi", say("no"), { signal }));
    await expectAbort((signal) => sessions.open(target).status({ signal }));
    await expectAbort((signal) => sessions.list({ signal }));
  });

  it("leaked-lock: frees the key of a call that never settles, keeps the input durable and bars late writes", async () => {
    const storage = memoryStorage();
    const syncLog = vi.spyOn(storage, "syncLog");
    const sessions = manager({ storage });
    let held: Session | undefined;
    const controller = new AbortController();
    const run = (session: Session) => {
      held = session;
      return session.step(() => {
        controller.abort("stop");
        return never();
      });
    };
    await expect(sessions.turn("a", "hi", run, { signal: controller.signal })).rejects.toBe("stop");
    expect(syncLog).toHaveBeenCalled();
    expect((await manager({ storage }).turn("a", "next", say("ok"))).text).toBe("ok");
    await expect(held?.append(user("late"))).rejects.toBe("stop");
    expect(await texts(sessions.open("a"))).toEqual(["hi", expect.stringContaining("was stopped"), "next", "ok"]);
  });
});

describe("deadlocks", () => {
  it("refuses a turn that would wait for itself", async () => {
    const sessions = manager();
    const inner = () => sessions.turn("a", "inner", say("no"));
    for (const run of [inner, () => sessions.turn("b", "via b", inner), () => sessions.close()])
      await expect(sessions.turn("a", "outer", run)).rejects.toMatchObject(coded("TURN_DEADLOCK"));
    expect((await sessions.turn("a", "next", say("ok"))).text).toBe("ok");
  });

  it("refuses one of two turns that wait for each other", async () => {
    const sessions = manager();
    const cross = (own: string, other: string) =>
      sessions.turn(own, "hi", () => setImmediate().then(() => sessions.turn(other, "cross", say("ok"))));
    const results = await Promise.allSettled([cross("a", "b"), cross("b", "a")]);
    expect(results.filter(({ status }) => status === "rejected")).toMatchObject([{ reason: coded("TURN_DEADLOCK") }]);
  });
});

describe("the watchdog", () => {
  it("gives the key back to a slow turn if no other turn ran", async () => {
    const storage = memoryStorage();
    const slow = await manager({ storage, config: quickWatchdog }).begin("a", "hi");
    await manager({ storage }).open("a").append(user("note"));
    await say("hello")(slow.session);
    expect((await slow.end()).text).toBe("hello");
  });

  it.each(["the same manager", "another manager"])(
    "puts a late write on a side branch after a turn of %s",
    async (who) => {
      const storage = memoryStorage();
      const sessions = manager({ storage, config: quickWatchdog });
      const slow = await sessions.begin("a", "hi");
      await (who === "the same manager" ? sessions : manager({ storage })).turn("a", "next", say("ok"));
      await expect(slow.session.append(user("late"))).rejects.toMatchObject(coded("SESSION_LOST"));
      await expect(slow.end()).rejects.toMatchObject(coded("SESSION_LOST"));
      const history = await sessions.open("a").history();
      expect(history.at(-1)).toMatchObject({ appendMode: "side", parentId: history[0]?.id, message: user("late") });
      await sessions.turn("a", "more", say("fine"));
      expect((await texts(manager({ storage }).open("a"))).join(" ")).toMatch(/^hi\s+next ok more fine$/);
    },
  );
});

it("many turns that are all ready leave the event loop its turns, and keep their order", async () => {
  const spin = (text: string) => {
    for (const until = performance.now() + 1; performance.now() < until; );
    return text.length;
  };
  const { sessions, provider } = harness({ window: 1_000_000, tokenCounter: spin });
  const order: number[] = [];
  const doneBeforeTimer = new Promise<number>((resolve) => setTimeout(() => resolve(order.length), 0));
  await Promise.all(
    Array.from({ length: 100 }, (_, index) =>
      sessions.turn("chat", "Hello", (session) => session.step(provider).then(() => order.push(index))),
    ),
  );
  expect(await doneBeforeTimer).toBeLessThan(100);
  expect(order).toEqual(Array.from({ length: 100 }, (_, index) => index));
});
