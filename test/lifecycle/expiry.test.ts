import { type ConfigInput, type MemoryFlushRequest, memoryStorage, type Storage } from "threadkeep";
import { describe, expect, test } from "vitest";
import { exchanges, filler, type HarnessOptions, textIn, toolRound } from "../support/harness.js";
import { HOUR, lifecycle, MINUTE } from "../support/lifecycle.js";

const chat = { channel: "slack", channelId: "c" };
const thread = { ...chat, thread: "t" };
const POLICIES = {
  daily: { reset: { timeZone: "UTC" } },
  idle: { reset: { mode: "idle", idleMinutes: 60 } },
} satisfies Record<string, ConfigInput["session"]>;
const heartbeat = { source: "heartbeat" } as const;

/** A chat that was last written in at noon, and has expired by seven the next morning. */
async function expired(reason: keyof typeof POLICIES, options: HarnessOptions = {}) {
  const kit = lifecycle(POLICIES[reason], options);
  const session = kit.sessions.open(chat);
  await session.pin("Old pin.");
  const { sessionId } = await kit.send(chat, "Yesterday.", { messageId: "1" });
  await session.notify("Old notice.");
  await session.update({ plan: "free", seats: 1, elevatedLevel: "on", systemSent: true, provider: "p", room: "r" });
  kit.clock.advance(19 * HOUR);
  return { ...kit, session, sessionId };
}

describe.each(["daily", "idle"] as const)("a %s expiry", (reason) => {
  test("keeps what was written after it, and no older message", async () => {
    const { send, session, sessions, sessionId, contextOf, clock } = await expired(reason);
    await send(chat, "Ask about the flight.", heartbeat);
    await session.append([{ role: "user", content: "Overheard." }, ...toolRound("Delayed.")]);
    await session.pin("New pin.");
    clock.advance(2 * HOUR);
    await sessions.receive(chat, "Chatter.", { answer: false });
    expect((await send(chat, "Yes please.")).sessionId).not.toBe(sessionId);

    const context = await contextOf(chat);
    expect(context).toMatch(/flight.*OK.*Overheard.*Delayed.*New pin.*Chatter.*Yes please/s);
    expect(context).not.toContain("Yesterday");
    expect(context.includes("Old pin")).toBe(reason === "daily");
    expect(await session.search("Yesterday")).toMatchObject(reason === "daily" ? [{ excerpt: "Yesterday." }] : []);
  });

  test("sorts notices and row fields by when they were written", async () => {
    const { send, session, contextOf, rowOf } = await expired(reason);
    await session.notify("New notice.");
    await session.update({ plan: "free", queueMode: "steer", compactionCount: 7 });
    await session.update((row) => ({ ...row, locale: "nb" }));
    await send(chat);
    expect((await contextOf(chat)).match(/\w+ notice/g)).toEqual(["New notice"]);
    const row = await rowOf(chat);
    expect(row).toMatchObject({ plan: "free", queueMode: "steer", locale: "nb", provider: "p", room: "r" });
    expect(row?.seats).toBe(reason === "daily" ? 1 : undefined);
    for (const field of ["elevatedLevel", "systemSent", "compactionCount", "sessionFile"])
      expect(row?.[field], field).toBeUndefined();
  });

  test("keeps a pin that was stated again after it, and not one that was removed", async () => {
    const { send, session, contextOf } = await expired(reason);
    await session.pin("Old pin.");
    await session.pin("Passing pin.");
    await session.unpin("Passing pin.");
    await send(chat);
    expect((await contextOf(chat)).match(/\w+ pin/g)).toEqual(["Old pin"]);
  });

  test("keeps a late result with its call and its request", async () => {
    const { send, sessions, contextOf, clock } = lifecycle(POLICIES[reason]);
    const [call, result] = toolRound("Paid.");
    await send(chat, "Yesterday.");
    await sessions.turn(chat, "Pay it.", (turn) => turn.append(call));
    clock.advance(19 * HOUR);
    await sessions.open(chat).append(result);
    await send(chat, "Thanks.");
    expect(await contextOf(chat)).toMatch(/^Pay it\.\s+Paid\.\s+Thanks/);
  });

  test("keeps a late answer with all the messages that it answers", async () => {
    const { send, sessions, provider, contextOf, clock } = lifecycle(POLICIES[reason]);
    await send(chat, "Yesterday.");
    for (const text of ["A table.", "For four."]) await sessions.receive(chat, text);
    clock.advance(19 * HOUR);
    await sessions.turn(chat, null, (turn) => turn.step(provider));
    await send(chat, "Thanks.");
    expect(await contextOf(chat)).toBe("A table.\nFor four.\nOK.\nThanks.\nOK.");
  });

  test("keeps retractions in force and message ids known", async () => {
    const { send, session, sessions, contextOf } = await expired(reason);
    await send(chat, "Secret.", { ...heartbeat, messageId: "2" });
    await send(chat, "Reminder.", { ...heartbeat, messageId: "3" });
    await session.retract("2");
    await send(chat);
    expect(await contextOf(chat)).not.toContain("Secret");
    expect(await session.search("Secret")).toEqual([]);
    for (const messageId of ["1", "2", "3"]) expect((await send(chat, "Again.", { messageId })).kind).toBe("duplicate");
    expect((await sessions.turn(chat, null, () => {})).kind).toBe("idle");
  });

  test.each([false, true])("reaches behind a later summary (successor: %s)", async (truncateAfterCompaction) => {
    const { send, session, contextOf } = await expired(reason, { compaction: { truncateAfterCompaction } });
    await session.append([{ role: "assistant", content: "Rebook?" }, ...exchanges(50, 10)]);
    expect((await session.compact()).compacted).toBe(true);
    await send(chat);
    const context = await contextOf(chat);
    expect(context).toMatch(/Rebook.*<q0>.*<a49>/s);
    expect(context).not.toMatch(/summary/);
    expect(context.includes("Old pin")).toBe(reason === "daily");
  });

  test("keeps the summary of more than would fit, without paying for another", async () => {
    const { send, session, contextOf, summariser } = await expired(reason);
    await session.append(exchanges(20, 300));
    await session.compact();
    const paid = summariser.requests.length;
    await send(chat);
    expect(await contextOf(chat)).toContain("A good summary.");
    expect(summariser.requests).toHaveLength(paid);
  });

  test("does not size the new session by the old one's requests", async () => {
    const { send, sessions, clock } = lifecycle(POLICIES[reason]);
    await send(chat, filler(3000));
    clock.advance(19 * HOUR);
    await send(chat, "Beat.", heartbeat);
    await sessions.receive(chat, "Hello");
    expect((await sessions.open(chat).status()).tokens).toBeLessThan(500);
  });

  test("flushes memory beside the reply, and close waits for that", async () => {
    const seen: string[] = [];
    let release = (): void => {};
    const gate = new Promise<void>((resolve) => (release = resolve));
    const memoryFlush = (request: MemoryFlushRequest) => gate.then(() => seen.push(textIn(request)));
    const { send, sessions } = await expired(reason, { memoryFlush });
    expect((await send(chat, "Today.")).text).toBe("OK.");
    await sessions.reset(chat);
    setTimeout(release, 30);
    await sessions.close();
    expect(seen).toEqual([expect.stringContaining("Yesterday.")]);
    expect(seen[0]).not.toContain("Today.");
  });

  test("leaves one whole session or the other, whichever write is the last", async () => {
    for (let allowed = 0, hasDied = true; hasDied; allowed++) {
      const real = memoryStorage();
      const { send, session, clock } = await expired(reason, { storage: real });
      await send(chat, "Beat.", heartbeat);
      await session.notify("New notice.");
      let left = allowed;
      const storage = new Proxy(real, {
        get(target, name: keyof Storage) {
          const value = target[name];
          if (typeof value !== "function" || name === "forAgent") return undefined;
          const dies = (): boolean => /^(write|append|rename)Log|^updateRow/.test(name) && left-- <= 0;
          return (...args: unknown[]) =>
            dies() ? Promise.reject(new Error("Dead")) : Reflect.apply(value, real, args);
        },
      });
      await lifecycle(POLICIES[reason], { storage, now: clock.now })
        .send(chat)
        .catch(() => {});
      hasDied = left < 0;
      const after = lifecycle(POLICIES[reason], { storage: real, now: clock.now });
      await after.send(chat);
      expect((await after.contextOf(chat)).match(/Yesterday|Beat|New notice/g)).toEqual(["Beat", "New notice"]);
    }
  });

  test.each([thread, { subagent: "helper", parent: chat }])(
    "gives a child what the parent keeps: %j",
    async (child) => {
      const { send, session, contextOf, rowOf, sessionId } = await expired(reason);
      await session.pin("New pin.");
      await send(chat, "Beat.", heartbeat);
      await send(child);
      const context = await contextOf(child);
      expect(context).toMatch(/New pin.*Beat/s);
      expect(context).not.toContain("Yesterday");
      expect(context.includes("Old pin")).toBe(reason === "daily");
      expect((await rowOf(chat))?.sessionId).toBe(sessionId);
    },
  );

  test("of a thread leaves it its parent's pins", async () => {
    const { send, sessions, contextOf, clock } = lifecycle(POLICIES[reason]);
    await sessions.open(chat).pin("No prices.");
    await send(thread, "Yesterday.");
    clock.advance(19 * HOUR);
    await sessions.open(chat).pin("No prices.");
    await send(thread, "Today.");
    expect((await contextOf(thread)).match(/Yesterday|No prices/g)).toEqual(["No prices"]);
  });
});

describe("the daily reset", () => {
  test("waits for a pause of 30 minutes", async () => {
    const { send, clock, contextOf } = lifecycle(POLICIES.daily);
    const { sessionId } = await send(chat);
    clock.advance(16 * HOUR - MINUTE);
    for (const minutes of [0, 2, 29, 29]) {
      clock.advance(minutes * MINUTE);
      expect((await send(chat)).sessionId).toBe(sessionId);
    }
    clock.advance(30 * MINUTE);
    await send(chat, "Fresh.");
    expect(await contextOf(chat)).toBe("Fresh.\nOK.");
  });

  test("does not fall on a message that came during a turn across the hour", async () => {
    const { send, sessions, provider, clock, rowOf } = lifecycle(POLICIES.daily);
    const { sessionId } = await send(chat);
    clock.advance(16 * HOUR - MINUTE);
    await sessions.turn(chat, "Book it.", async (turn) => {
      await turn.step(provider);
      clock.advance(2 * MINUTE);
      await sessions.receive(chat, "For two.");
    });
    expect((await rowOf(chat))?.sessionId).toBe(sessionId);
  });

  test("keeps what the agent asked just before the hour", async () => {
    const { send, clock, contextOf } = lifecycle(POLICIES.daily);
    await send(chat, "Yesterday.");
    clock.advance(16 * HOUR - 2 * MINUTE);
    await send(chat, "Beat.", heartbeat);
    clock.advance(3 * MINUTE);
    await send(chat, "Yes.");
    expect(await contextOf(chat)).toBe("Beat.\nOK.\nYes.\nOK.");
  });

  test("keeps a pin that a summary carries, and the host's fields, day after day", async () => {
    const { send, sessions, clock, contextOf, rowOf } = lifecycle(POLICIES.daily);
    const session = sessions.open(chat);
    await session.pin("No prices.", { name: "rule" });
    await session.update({ plan: "pro" });
    await send(chat);
    await session.compact();
    for (const _day of [1, 2]) {
      clock.advance(24 * HOUR);
      await send(chat, "Fresh.");
      expect(await contextOf(chat)).toBe("[Pinned: rule]\nNo prices.\nFresh.\nOK.");
      expect((await rowOf(chat))?.plan).toBe("pro");
    }
  });
});

describe("a child gets its parent's pins", () => {
  test("where the parent is too large to copy", async () => {
    const { send, sessions, contextOf } = lifecycle();
    await sessions.open(chat).pin("No prices.");
    await sessions.open(chat).append(exchanges(20, 300));
    await send(thread);
    expect(await contextOf(thread)).toBe("[Pinned]\nNo prices.\nHello\nOK.");
  });

  test("once, beside those that it was given before its first message", async () => {
    const { send, sessions, contextOf } = lifecycle();
    await sessions.open(chat).pin("No prices.");
    await sessions.open(chat).pin("English.", { name: "language" });
    await sessions.open(thread).pin("Norwegian.", { name: "language" });
    await send(thread);
    expect((await contextOf(thread)).match(/No prices|English|Norwegian/g)).toEqual(["Norwegian", "No prices"]);
    await sessions.open(thread).unpin("No prices.");
    await send(thread);
    expect(await contextOf(thread)).not.toContain("No prices");
  });
});
