import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ConfigInput, expiryOf, fileStorage, type Target } from "threadkeep";
import { describe, expect, test } from "vitest";
import { HOUR, lifecycle, MINUTE } from "../support/lifecycle.js";
import { tempDir } from "../support/temp-dir.js";

const direct = { channel: "telegram", peer: "42" };
const group = { channel: "slack", group: "g" };
const thread = { ...group, thread: "t" };
const timeZone = "UTC";

describe("expiry", () => {
  const idle = (idleMinutes: number) => ({ mode: "idle" as const, idleMinutes });
  test.each<[string, ConfigInput["session"], Target, number, boolean]>([
    ["a routed chat, by default, within a day", {}, direct, 24 * HOUR, true],
    ["the main chat too", {}, { main: true }, 24 * HOUR, true],
    ["not the host's own id, by default", {}, "mine", 9000 * HOUR, false],
    ["the host's own id under the user's policy", { reset: { mode: "daily" } }, "mine", 24 * HOUR, true],
    ["nor daily under the user's idle limit", { reset: { idleMinutes: 3000 } }, "mine", 30 * HOUR, false],
    ["not before four", { reset: { timeZone } }, direct, 16 * HOUR - 1, false],
    ["at four", { reset: { timeZone } }, direct, 16 * HOUR, true],
    ["at another hour", { reset: { timeZone, atHour: 13 } }, direct, HOUR, true],
    ["not before four in Kolkata", { reset: { timeZone: "Asia/Kolkata" } }, direct, 10.4 * HOUR, false],
    ["at four in Kolkata", { reset: { timeZone: "Asia/Kolkata" } }, direct, 10.5 * HOUR, true],
    ["when idle, if that comes first", { reset: { timeZone, idleMinutes: 30 } }, direct, 31 * MINUTE, true],
    ["daily, if that comes first", { reset: { timeZone, idleMinutes: 3000 } }, direct, 17 * HOUR, true],
    ["not daily in mode idle", { reset: idle(3000) }, direct, 30 * HOUR, false],
    ["after an hour in mode idle", { reset: { mode: "idle" } }, direct, 61 * MINUTE, true],
    ["under the old spelling", { idleMinutes: 5 }, direct, 6 * MINUTE, true],
    ["never in mode off", { reset: { mode: "off", idleMinutes: 1 } }, direct, 9000 * HOUR, false],
    ["by type, direct", { resetByType: { direct: idle(5) } }, direct, 6 * MINUTE, true],
    ["by type, dm", { resetByType: { dm: idle(5) } }, direct, 6 * MINUTE, true],
    ["by type, group", { resetByType: { group: idle(5) } }, group, 6 * MINUTE, true],
    ["by type, thread", { reset: idle(60), resetByType: { thread: { idleMinutes: 5 } } }, thread, 6 * MINUTE, true],
    ["not by another type", { reset: idle(60), resetByType: { group: idle(5) } }, thread, 6 * MINUTE, false],
    ["by channel", { reset: idle(60), resetByChannel: { Slack: idle(5) } }, group, 6 * MINUTE, true],
    [
      "by channel, in place of all else",
      { reset: idle(5), resetByChannel: { slack: { timeZone } } },
      group,
      HOUR,
      false,
    ],
  ])("%s", async (_, config, target, pause, resets) => {
    expect(await lifecycle(config).resetsAfter(target, pause)).toBe(resets);
  });

  test.each([
    ["skips", "2026-03-08T05:00Z", 2],
    ["repeats", "2026-11-01T04:10Z", 1],
  ])("an hour that summer time %s turns the day once", (_, start, atHour) => {
    let sessionStartedAt = Date.parse(start);
    let resets = 0;
    for (let now = sessionStartedAt; now < Date.parse(start) + 12 * HOUR; now += 10 * MINUTE) {
      if (
        !expiryOf(
          { daily: { atHour, timeZone: "America/New_York" } },
          { sessionStartedAt, lastInteractionAt: now - HOUR },
          now,
        )
      )
        continue;
      resets += 1;
      sessionStartedAt = now;
    }
    expect(resets).toBe(1);
  });

  test("wrong-clock: heartbeats neither extend nor reset a session", async () => {
    const { send, clock, sessions } = lifecycle({ reset: { mode: "idle", idleMinutes: 60 } });
    const reasons: string[] = [];
    sessions.on("reset", ({ reason }) => reasons.push(reason));
    const { sessionId } = await send(direct);
    for (let beat = 0; beat < 6; beat++) {
      clock.advance(30 * MINUTE);
      expect((await send(direct, "Anything to do?", { source: "heartbeat" })).sessionId).toBe(sessionId);
    }
    expect((await send(direct)).sessionId).not.toBe(sessionId);
    expect(reasons).toEqual(["idle"]);
  });

  test("a command does not revive an expired session", async () => {
    const { send, clock, contextOf } = lifecycle({ idleMinutes: 5 });
    await send(direct, "Old.");
    clock.advance(HOUR);
    await send(direct, "/status");
    await send(direct, "New.");
    expect(await contextOf(direct)).toBe("New.\nOK.");
  });

  test("a row without clocks takes the header's time, whatever updatedAt says", async () => {
    const dir = tempDir();
    const rows = Object.fromEntries(
      ["old", "new"].map((id) => [
        `agent:main:telegram:direct:${id}`,
        { sessionId: id, updatedAt: id === "old" ? Date.parse("2026-01-01T12:00Z") : 1 },
      ]),
    );
    writeFileSync(join(dir, "sessions.json"), JSON.stringify(rows));
    for (const [id, timestamp] of [
      ["old", "2025-12-30T12:00:00Z"],
      ["new", "2026-01-01T11:00:00Z"],
    ]) {
      writeFileSync(join(dir, `${id}.jsonl`), JSON.stringify({ type: "session", version: 3, id, timestamp }));
    }
    const { send } = lifecycle({ reset: { timeZone } }, { storage: fileStorage({ dir }) });
    expect((await send({ ...direct, peer: "old" })).sessionId).not.toBe("old");
    expect((await send({ ...direct, peer: "new" })).sessionId).toBe("new");
  });

  test("a UI that reconnects and names the current session keeps it for that send", async () => {
    const { send, clock } = lifecycle();
    const { sessionId } = await send(direct);
    clock.advance(24 * HOUR);
    expect((await send(direct, "Back.", { resumeSessionId: sessionId })).sessionId).toBe(sessionId);
    clock.advance(HOUR);
    expect((await send(direct, "Again.", { resumeSessionId: "another" })).sessionId).not.toBe(sessionId);
  });
});

test("incomplete-reset: only the listed preferences carry over, and the file is named for the new id", async () => {
  const { sessions, send, rowOf } = lifecycle({}, { compaction: { truncateAfterCompaction: true } });
  const session = sessions.open(direct);
  const kept = {
    thinkingLevel: "high",
    label: "Home",
    sendPolicy: "deny" as const,
    authProfileOverride: "work",
    authProfileOverrideSource: "user",
  };
  await send(direct);
  await session.compact();
  await session.update({
    ...kept,
    modelOverride: "fallback",
    modelOverrideSource: "auto",
    elevatedLevel: "on",
    memoryFlushAt: 5,
  });
  expect(await sessions.reset(direct)).toBe("done");

  const row = await rowOf(direct);
  expect(row).toMatchObject({ ...kept, deliveryContext: { channel: "telegram", to: "42" } });
  for (const field of [
    "sessionFile",
    "compactionCount",
    "compactionCheckpoints",
    "totalTokens",
    "modelOverride",
    "elevatedLevel",
    "memoryFlushAt",
  ]) {
    expect(row?.[field], field).toBeUndefined();
  }
  expect((await session.status()).transcript).toMatch(new RegExp(`/${row?.sessionId}\\.jsonl$`));
});

describe.each(["reset", "delete"] as const)("sessions.%s", (method) => {
  test("archives the transcript, and does nothing where there is no session", async () => {
    const { sessions, send, storage, contextOf } = lifecycle();
    expect(await sessions[method]("chat")).toBe("absent");
    expect(await sessions.list()).toEqual([]);
    const { sessionId } = await send("chat");
    expect(await sessions[method]("chat")).toBe("done");
    expect(await contextOf("chat")).toBe("");
    expect(await sessions.list()).toHaveLength(method === "reset" ? 1 : 0);
    const names = (await storage.listLogs()).map(({ name }) => name).filter((name) => name.startsWith(sessionId));
    expect(names).toEqual([`${sessionId}.jsonl.${method === "reset" ? "reset" : "deleted"}.2026-01-01T12-00-00.000Z`]);
  });

  test("waits for a running turn", async () => {
    const { sessions, provider, contextOf } = lifecycle();
    const order: string[] = [];
    const turn = sessions.turn("chat", "Hello", async (session) => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      await session.step(provider);
      order.push("answered");
    });
    await new Promise((resolve) => setTimeout(resolve, 5));
    order.push(await sessions[method]("chat"));
    expect((await turn).text).toBe("OK.");
    expect(order).toEqual(["answered", "done"]);
    expect(await contextOf("chat")).toBe("");
  });

  test.each([false, true])("from inside a turn happens when it ends (the turn fails: %s)", async (fails) => {
    const { sessions, provider, contextOf, sent } = lifecycle();
    const turn = sessions.turn("chat", "Forget me.", async (session) => {
      expect(await sessions[method]("chat")).toBe("deferred");
      await session.step(provider);
      if (fails) throw new Error("boom");
    });
    expect(
      await turn.then(
        ({ text }) => text,
        ({ message }) => message,
      ),
    ).toBe(fails ? "boom" : "OK.");
    expect(sent[0].messages).toHaveLength(1);
    expect(await contextOf("chat")).toBe("");
  });

  test("between begin and end happens at the end", async () => {
    const { sessions, contextOf } = lifecycle();
    const { end } = await sessions.begin("chat", "Hello");
    expect(await sessions[method]("chat")).toBe("deferred");
    expect(await contextOf("chat")).toBe("Hello");
    await end();
    expect(await contextOf("chat")).toBe("");
  });

  test("while a summary is being written discards that summary", async () => {
    const kit = lifecycle(
      {},
      { summarise: async (): Promise<string> => `Stale, ${await kit.sessions[method]("chat")}.` },
    );
    await kit.send("chat");
    expect((await kit.session.compact()).compacted).toBe(false);
    expect(await kit.contextOf("chat")).toBe("");
  });
});

test("a session in a newer format, or with an unsafe id, can be reset or deleted", async () => {
  const dir = tempDir();
  const rows = {
    "agent:main:chat:newer": { sessionId: "v4", updatedAt: 1 },
    "agent:main:chat:a": { sessionId: "../x", updatedAt: 1 },
    "agent:main:chat:b": { sessionId: "../x", updatedAt: 1 },
  };
  writeFileSync(join(dir, "sessions.json"), JSON.stringify(rows));
  writeFileSync(join(dir, "v4.jsonl"), JSON.stringify({ type: "session", version: 4, id: "v4" }));
  const { sessions, send } = lifecycle({}, { storage: fileStorage({ dir }), commands: {} });
  await expect(send("newer")).rejects.toMatchObject({ code: "TRANSCRIPT_VERSION" });
  await expect(send("a")).rejects.toMatchObject({ code: "UNSAFE_ID" });
  await send("newer", "/new");
  await sessions.reset("a");
  await sessions.delete("b");
  for (const target of ["newer", "a", "b"]) expect((await send(target)).kind).toBe("reply");
});

test("a host id with capitals is on its row however the row came to be", async () => {
  const { sessions, rowOf } = lifecycle();
  await sessions.open("Ab").append({ role: "user", content: "Hello" });
  await sessions.open("Ab").fork("Cd");
  await sessions.reset("Ab");
  expect([(await rowOf("Ab"))?.hostId, (await rowOf("Cd"))?.hostId]).toEqual(["Ab", "Cd"]);
});
