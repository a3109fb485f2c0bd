import type { SendRuleInput, Target } from "threadkeep";
import { describe, expect, test } from "vitest";
import { textIn } from "../support/harness.js";
import { HOUR, lifecycle } from "../support/lifecycle.js";

const direct = { channel: "telegram", peer: "42" };
const group = { channel: "discord", group: "G1" };

describe("the send policy", () => {
  const deny = (match: SendRuleInput["match"]): SendRuleInput => ({ action: "deny", match });
  test.each<[SendRuleInput[], Target, boolean]>([
    [[deny({ channel: "Discord" })], group, false],
    [[deny({ channel: "discord" })], direct, true],
    [[deny({ channel: "discord", chatType: "direct" })], group, true],
    [[deny({ chatType: "dm" })], direct, false],
    [[deny({ keyPrefix: "cron:" })], { cron: "daily" }, false],
    [[deny({ keyPrefix: "discord:group:g1" })], group, false],
    [[deny({ rawKeyPrefix: "agent:main:discord:" })], group, false],
    [[deny({ rawKeyPrefix: "discord:" })], group, true],
    [[{ action: "allow", match: { channel: "discord" } }, deny({ chatType: "group" })], group, false],
  ])("%j for %j delivers: %s", async (rules, target, deliver) => {
    expect(await lifecycle({ sendPolicy: { rules } }).send(target)).toMatchObject({
      kind: "reply",
      text: "OK.",
      deliver,
    });
  });

  test("an allow rule beats the default, and the row beats every rule", async () => {
    const { send, sessions } = lifecycle(
      {
        sendPolicy: { default: "deny", rules: [{ action: "allow", match: { channel: "telegram" } }] },
      },
      { commands: { allow: () => true } },
    );
    const delivered = async () => [(await send(direct)).deliver, (await send(group, "/status")).deliver];
    expect(await delivered()).toEqual([true, false]);
    await sessions.open(direct).update({ sendPolicy: "deny" });
    await sessions.open(group).update({ sendPolicy: "allow" });
    expect(await delivered()).toEqual([false, true]);
  });

  test("in a shared session it goes by each turn's own channel", async () => {
    const { send } = lifecycle({ dmScope: "main", mainKey: "home", sendPolicy: { rules: [deny({ channel: "sms" })] } });
    expect(await send({ channel: "sms", peer: "1" })).toMatchObject({ key: "agent:main:home", deliver: false });
    expect(await send(direct)).toMatchObject({ key: "agent:main:home", deliver: true });
  });
});

test("identity links give one person one session, and a stranger with that name another", async () => {
  const { send, contextOf } = lifecycle({ identityLinks: { alice: ["telegram:1", "slack:U2"] } });
  await send({ channel: "telegram", peer: "1" }, "My secret.");
  expect((await send({ channel: "slack", peer: "U2" })).route).toMatchObject({ channel: "slack", to: "U2" });
  expect(await contextOf({ channel: "slack", peer: "U2" })).toContain("My secret.");
  expect(await contextOf({ channel: "slack", peer: "alice" })).toBe("");
});

describe("a queued notice", () => {
  test("reaches the next turn once, also after a restart, and not the one that is running", async () => {
    const first = lifecycle();
    await first.sessions.turn(direct, "Build it.", async (session) => {
      await first.sessions.open(direct).notify("The build finished.");
      await session.step(first.provider);
    });
    await first.sessions.close();
    const { send, sent, rowOf } = lifecycle({}, { storage: first.storage });
    await send(direct, "Well?");
    await send(direct, "Thanks.");
    expect(textIn(first.sent[0])).toBe("Build it.");
    expect(textIn(sent[1])).toBe("Build it.\nOK.\n[Notice] The build finished.\nWell?\nOK.\nThanks.");
    expect((await rowOf(direct))?.queuedNotices).toBeUndefined();
  });

  test("does not keep a session alive, and goes with it", async () => {
    const { send, sessions, clock, contextOf } = lifecycle({ idleMinutes: 90 });
    await send(direct, "Old.");
    clock.advance(HOUR);
    await sessions.open(direct).notify("Stale news.");
    clock.advance(HOUR);
    await send(direct, "New.");
    expect(await contextOf(direct)).toBe("New.\nOK.");
  });

  test("is refused when too much is waiting", async () => {
    await expect(lifecycle().session.notify("x".repeat(70_000))).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  });
});

describe("a cron job", () => {
  const job = { cron: "digest" };

  test("starts each run afresh with its preferences alone, and earlier runs stay readable", async () => {
    const { send, sessions, rowOf, contextOf } = lifecycle();
    const first = await send(job, "First run.");
    const kept = {
      thinkingLevel: "low",
      fastMode: true,
      label: "Digest",
      modelOverride: "small",
      modelOverrideSource: "user" as const,
    };
    const dropped = {
      sendPolicy: "deny" as const,
      elevatedLevel: "on",
      channel: "slack",
      queueMode: "steer",
      origin: { to: "x" },
      acp: {},
    };
    await sessions.open(job).update({ ...kept, ...dropped });
    const second = await send(job, "/new is only text here.");

    const row = await rowOf(job);
    expect(row).toMatchObject(kept);
    expect(Object.keys(dropped).filter((field) => row?.[field] !== undefined)).toEqual([]);
    expect(await contextOf(job)).toBe("/new is only text here.\nOK.");
    expect(await contextOf({ ...job, run: first.sessionId })).toBe("First run.\nOK.");
    expect((await sessions.list()).map(({ key }) => key).sort()).toEqual(
      [first.key, `${first.key}:run:${first.sessionId}`, `${first.key}:run:${second.sessionId}`].sort(),
    );
  });

  test("has its latest run continued under the job's own lock", async () => {
    const { send, contextOf } = lifecycle();
    const { sessionId, key } = await send(job, "Run.");
    expect(await send({ ...job, run: sessionId }, "More.")).toMatchObject({ sessionId, key });
    expect(await contextOf(job)).toBe("Run.\nOK.\nMore.\nOK.");
  });

  test("records each run's time, session and outcome, and a redelivery is no run", async () => {
    const { send, sessions, clock } = lifecycle({}, { reply: ["Done.", "NO_REPLY", new Error("boom")] });
    const { sessionId } = await send(job, "Go.", { messageId: "1" });
    await send(job);
    await send(job, "Go.", { messageId: "1" });
    await send(job).catch(() => {});
    const stop = new AbortController();
    await sessions.turn(job, "Go.", () => new Promise(() => stop.abort()), { signal: stop.signal }).catch(() => {});
    await (await sessions.begin(job, "Go.")).end({ failed: true });
    const runs = await sessions.cronRuns("digest");
    expect(runs.map(({ outcome }) => outcome)).toEqual(["reply", "silent", "failed", "aborted", "failed"]);
    expect(runs[0]).toEqual({ startedAt: clock.now(), endedAt: clock.now(), sessionId, outcome: "reply" });
    expect(await sessions.cronRuns("another")).toEqual([]);
  });

  test.each([
    [{ keepLines: 3 }, 3],
    [{ maxBytes: 250 }, 2],
  ])("has its record cut by %j", async (runLog, kept) => {
    const { send, sessions } = lifecycle({}, { config: { cron: { runLog } } });
    const ids: string[] = [];
    for (let run = 0; run < 5; run++) ids.push((await send(job)).sessionId);
    expect((await sessions.cronRuns("digest")).map(({ sessionId }) => sessionId)).toEqual(ids.slice(-kept));
  });
});

test("an append from outside a turn counts as a write, but not as the user's activity", async () => {
  const { send, sessions, clock, rowOf } = lifecycle();
  await send(direct);
  const lastInteractionAt = clock.now();
  clock.advance(HOUR);
  await sessions.open(direct).append({ role: "user", content: "A result." });
  expect(await rowOf(direct)).toMatchObject({ updatedAt: clock.now(), lastInteractionAt });
});
