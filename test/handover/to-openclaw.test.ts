import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CLEARED, NO_IMAGE, round, work } from "../pruning/support.js";
import { exchanges, filler, image, labelsIn, toolRound } from "../support/harness.js";
import { comparable, textsOf, useOpenClaw } from "./support.js";

const folder = useOpenClaw();
const KEY = "agent:main:chat:chat";
const DAY = 86_400_000;

const tail = { keepRecentTokens: 250 };
const successor = { truncateAfterCompaction: true };
const compact = ({ session }) => session.compact();
const go = { role: "user", content: "Go." };
const ALL = ["q0", "a0", "q1", "a1", "q2", "a2"];

/** The labels of the fillers, with `S` for a summary. */
const outline = (texts: string[]) =>
  texts.map((text) => (text.includes("<summary>") ? "S" : (/^<(\w+)> the/.exec(text)?.[1] ?? text)));

describe("a transcript written here gives OpenClaw the same context, and goes on on both sides", () => {
  test.each([
    ["tool calls", {}, ({ session }) => session.append([go, ...toolRound("x", "y")]), [...ALL, "Go.", "", "x", "y"]],
    ["a compaction", tail, compact, ["S", "q2", "a2"]],
    ["a safeguard compaction", { ...tail, mode: "safeguard" }, compact, ["S", "q2", "a2"]],
    ["a hard checkpoint", {}, compact, ["S"]],
    ["a successor", { ...tail, ...successor }, compact, ["S", "q2", "a2"]],
    ["a successor of a hard checkpoint", successor, compact, ["S"]],
    ["a pin", {}, ({ session }) => session.pin("A rule."), [...ALL, "[Pinned]\nA rule."]],
    ["a pin in a summary", {}, ({ session }) => session.pin("A rule.").then(() => session.compact()), ["S"]],
    ["a branch", {}, ({ session }, ids) => session.branch(ids[1]), ["q0", "a0"]],
    ["a branch summary", {}, ({ session }, ids) => session.branch(ids[1], { summary: true }), ["q0", "a0", "S"]],
    ["a branch from nothing", {}, ({ session }) => session.branch(null), []],
    ["a branch past a compaction", {}, ({ session }, ids) => session.compact().then(() => session.branch(ids[5])), ALL],
    ["a reset by command", {}, ({ send }) => send("chat", "/new Afresh."), ["Afresh.", "OK."]],
    ["a reset with nothing after it", {}, ({ sessions }) => sessions.reset("chat"), []],
    [
      "a notice",
      {},
      ({ session, send }) => session.notify("Built.").then(() => send("chat")),
      [...ALL, expect.stringContaining("Built."), "Hello", "OK."],
    ],
    [
      "a restored checkpoint",
      tail,
      async ({ session, send }) => {
        await session.compact();
        await send("chat", "Undone.");
        await session.restore((await session.checkpoints())[0].checkpointId);
      },
      ["S", "q2", "a2"],
    ],
  ])("after %s", async (_, compaction, act, expected) => {
    const { ours, expectRoundTrip } = folder({ compaction, commands: {} });
    await ours(async (kit) => act(kit, await kit.session.append(exchanges(3, 100))));
    expect(outline(await expectRoundTrip("chat", KEY))).toEqual(expected);
  });

  test("after many automatic compactions", async () => {
    const { theirs, ours, expectRoundTrip } = folder({ window: 4096, commands: {} });
    await ours(async ({ send }) => {
      for (let turn = 0; turn < 21; turn++) await send("chat", filler(500, turn));
      await send("chat", "/compact");
    });
    expect((await theirs("row", KEY)).compactionCount).toBeGreaterThan(2);
    expect(outline(await expectRoundTrip("chat", KEY))[0]).toBe("S");
  });

  test("in a fork and a thread", async () => {
    const { ours, expectRoundTrip } = folder({ compaction: tail });
    const group = { channel: "slack", group: "g" };
    await ours(async ({ sessions, send }) => {
      await sessions.open(group).append(exchanges(3, 100));
      await sessions.open(group).compact();
      await sessions.open(group).fork("chat");
      await send({ ...group, thread: "t" });
    });
    expect(outline(await expectRoundTrip("chat", KEY))).toEqual(["S", "q2", "a2"]);
    const thread = await expectRoundTrip({ ...group, thread: "t" }, "agent:main:slack:group:g:thread:t");
    expect(outline(thread)).toEqual(["S", "q2", "a2", "Hello", "OK."]);
  });

  test("after a turn that lost its lock wrote to a side branch", async () => {
    const { ours, expectRoundTrip } = folder({}, { writeLock: { maxHoldMs: 200 } });
    await ours(async ({ sessions, session }) => {
      const slow = await sessions.begin("chat", "Slow.");
      await ours(({ send }) => send("chat", "Meanwhile."));
      await slow.session.append({ role: "assistant", content: "Late." }).catch(() => {});
      await expect(slow.end()).rejects.toMatchObject({ code: "SESSION_LOST" });
      expect(readFileSync((await session.status()).transcript, "utf8")).toMatch(/^(?=.*"side").*Late\./m);
    });
    expect(await expectRoundTrip("chat", KEY)).toEqual(["Slow.", "Meanwhile.", "OK."]);
  });
});

describe("OpenClaw's context differs in that", () => {
  test("a summary has another introduction", async () => {
    const { ours, contexts } = folder();
    await ours(({ session }) => session.append(exchanges(1, 5)).then(() => session.compact()));
    const { here, there } = await contexts("chat", KEY);
    expect(textsOf(there)).not.toEqual(textsOf(here));
    expect(comparable(there)).toEqual(comparable(here));
  });

  test("pruned results are whole again", async () => {
    const contextPruning = { mode: "cache-ttl", hardClearRatio: 0.01, minPrunableToolChars: 0 };
    const { ours, contexts } = folder({ window: 20_000, config: { contextPruning } });
    const stored = work("read", "read", "read", "read");
    await ours(({ session }) => session.append(stored), { now: () => Date.now() - DAY });
    await ours(({ send }) => send("chat"));
    const { here, there } = await contexts("chat", KEY);
    const results = textsOf(there.filter(({ role }) => role === "toolResult"));
    expect(results).toEqual([0, 1, 2, 3].map((index) => filler(2000, index)));
    expect(textsOf(here)).toEqual(textsOf(there).map((text) => (results.includes(text) ? CLEARED : text)));
  });

  test("a shortened result is whole again", async () => {
    const { ours, contexts } = folder();
    const huge = filler(20_000);
    await ours(({ session }) => session.append([go, ...toolRound(huge)]).then(() => session.prepare()));
    const { here, there } = await contexts("chat", KEY);
    expect(textsOf(here)[2].length).toBeLessThan(huge.length / 2);
    expect(textsOf(there)).toEqual(textsOf(here).with(2, huge));
  });

  test("a removed image is back", async () => {
    const { ours, contexts } = folder();
    await ours(
      ({ session }) =>
        session.append([{ role: "user", content: "Look." }, ...round("look", [image(8)]), ...exchanges(9, 5).slice(1)]),
      {
        now: () => Date.now() - DAY,
      },
    );
    await ours(({ send }) => send("chat"));
    const { here, there } = await contexts("chat", KEY);
    expect([textsOf(here)[2], there[2].content]).toEqual([NO_IMAGE, [image(8)]]);
    expect(comparable(there.slice(3))).toEqual(comparable(here.slice(3)));
  });

  test("replaced and removed pins are back, until a compaction passes them", async () => {
    const { ours, contexts, expectRoundTrip } = folder();
    await ours(async ({ session }) => {
      await session.append(exchanges(1, 5));
      await session.pin("Old.", { name: "task" });
      await session.pin("Gone.");
      await session.pin("New.", { name: "task" });
      await session.unpin("Gone.");
    });
    const { here, there } = await contexts("chat", KEY);
    expect(textsOf(here).slice(2)).toEqual(["[Pinned: task]\nNew."]);
    expect(textsOf(there).slice(2)).toEqual(["[Pinned: task]\nOld.", "[Pinned]\nGone.", "[Pinned: task]\nNew."]);
    await ours(compact);
    expect(await expectRoundTrip("chat", KEY)).toEqual([expect.stringMatching(/^(?!.*(Old|Gone)\.).*New\./s)]);
  });

  test("an interrupted call has no stand-in result", async () => {
    const { ours, contexts } = folder();
    await ours(({ session, send }) => session.append([go, toolRound("")[0]]).then(() => send("chat")));
    const { here, there } = await contexts("chat", KEY);
    expect(here[2]).toMatchObject({ role: "toolResult", isError: true });
    expect(comparable(there)).toEqual(comparable(here.toSpliced(2, 1)));
  });
});

test("a pin that OpenClaw's compaction passes is left to its summary", async () => {
  const { theirs, ours, expectRoundTrip } = folder();
  const ids = await ours(({ session }) => session.pin("A rule.").then(() => session.append(exchanges(2, 5))));
  await theirs("play", KEY, [["appendCompaction", "Their summary.", ids[2], 100]]);
  expect(outline(await expectRoundTrip("chat", KEY))).toEqual(["S", "q1", "a1"]);
  expect((await ours(({ session }) => session.status())).pins).toEqual([]);
});

describe("OpenClaw's store", () => {
  test("loads every row with our fields, keeps them when it writes, and finds each transcript", async () => {
    const { dir, theirs, ours } = folder();
    const targets = [
      "Chat",
      { main: true },
      { channel: "slack", account: "work", peer: "U2", label: "A label" },
      { channel: "slack", channelId: "C1", thread: "17.5" },
      { channel: "matrix", room: "!Ab:example.org" },
      { cron: "daily" },
      { hook: true },
      { subagent: true },
    ];
    await ours(async ({ send, sessions }) => {
      for (const target of targets) await send(target, filler(1, "q"), { messageId: "1" });
      const session = sessions.open("Chat");
      await session.update({ sendPolicy: "deny", mine: { list: [1] } });
      await session.notify("Queued.");
      await session.compact();
      await send("Chat", filler(1, "q"));
    });
    expect(readdirSync(dir).filter((name) => !name.endsWith(".jsonl"))).toEqual(["sessions.json"]);
    const written = JSON.parse(readFileSync(join(dir, "sessions.json"), "utf8"));
    expect(Object.keys(written).length).toBeGreaterThanOrEqual(targets.length);
    expect(await theirs("rows")).toEqual(written);
    for (const key of Object.keys(written)) expect(labelsIn({ messages: await theirs("context", key) })).toContain("q");

    await theirs("route", "agent:main:other", { channel: "slack", to: "user:U3" });
    expect(JSON.parse(readFileSync(join(dir, "sessions.json"), "utf8"))).toMatchObject(written);
  });

  test("drops direct and host-id chats that have been idle for 30 days, on its first write", async () => {
    const { theirs, ours } = folder();
    const targets = ["chat", { channel: "slack", peer: "u2" }, { channel: "slack", group: "g" }];
    for (const target of targets) await ours(({ send }) => send(target), { now: () => Date.now() - 31 * DAY });
    expect(Object.keys(await theirs("rows"))).toHaveLength(3);
    await theirs("route", "agent:main:main", { channel: "slack", to: "user:U3" });
    expect(Object.keys(await theirs("rows"))).toEqual(["agent:main:slack:group:g", "agent:main:main"]);
  });
});
