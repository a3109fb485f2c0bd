import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assistant, useOpenClaw, user } from "./support.js";

const folder = useOpenClaw();

/** One of our routes, as OpenClaw's routing takes it. */
function theirRoute({ channel, account, peer, group, channelId, thread, topic }: Record<string, string>) {
  const kind = peer ? "direct" : group ? "group" : "channel";
  const id = (peer ?? group ?? channelId) + (topic ? `:topic:${topic}` : "");
  return { channel, accountId: account, peer: { kind, id }, thread };
}

const FOUND_BY_ROUTE = [
  [{ channel: "telegram", peer: "42" }],
  [{ channel: "Slack", peer: "U2AbC" }],
  [{ channel: "whatsapp", peer: "+1555@s.whatsapp.net" }],
  [{ channel: "irc", peer: "Émile B" }],
  [{ channel: "telegram", group: "-100" }],
  [{ channel: "telegram", group: "-100", topic: "5" }],
  [{ channel: "signal", group: "Ab+/=" }],
  [{ channel: "matrix", peer: "@Al:example.org" }],
  [{ channel: "matrix", channelId: "!Ab:example.org" }],
  [{ channel: "matrix", channelId: "!Ab:example.org", thread: "$Cd" }],
  [{ channel: "msteams", group: "19:Ab@thread.v2" }],
  [{ channel: "slack", channelId: "C1", thread: "17.5" }],
  [{ channel: "slack", peer: "U2", thread: "Ab.1" }],
  [{ channel: "slack", account: "Work", peer: "U2" }, { dmScope: "per-account-channel-peer" }],
  [{ channel: "slack", peer: "U2" }, { dmScope: "per-peer" }],
  [{ channel: "slack", peer: "U2" }, { dmScope: "main" }],
  [
    { channel: "slack", peer: "U2" },
    { dmScope: "per-peer", identityLinks: { Alice: ["slack:U2"] } },
  ],
];

/** Our key for these is one that OpenClaw's routing does not give. */
const KEYED_APART = [
  [{ channel: "irc", peer: "Ab:group" }],
  [{ channel: "irc", peer: "100%B" }],
  [{ channel: "slack", account: "Work", peer: "U2" }],
  [{ channel: "slack", account: "work", channelId: "C1", thread: "17.5" }],
  [{ channel: "telegram", account: "bot", group: "-100", topic: "5" }],
  [{ channel: "matrix", account: "bot", channelId: "!Ab:example.org" }],
  [{ channel: "slack", account: "work", peer: "U2" }, { identityLinks: { Alice: ["slack:U2"] } }],
  [{ channel: "slack", peer: "U2" }, { identityLinks: { Alice: ["slack:U2"] } }],
];

const cases = (rows: object[][]) => rows.map(([route, session = {}]) => [route, session]);

describe("a chat that began in OpenClaw", () => {
  test.each(cases([...FOUND_BY_ROUTE, ...KEYED_APART]))("goes on in its row: %j %j", async (route, session) => {
    const { theirs, expectRoundTrip } = folder({}, session);
    const key = await theirs("key", { ...theirRoute(route), ...session });
    const to = route.peer ? `user:${route.peer}` : `channel:${route.group ?? route.channelId}`;
    await theirs("create", key, [user("Hello"), assistant("Hi.")]);
    await theirs("route", key, {
      channel: route.channel,
      accountId: route.account,
      to,
      threadId: route.thread ?? route.topic,
    });
    expect(await expectRoundTrip(route, key)).toEqual(["Hello", "Hi."]);
    expect(Object.keys(await theirs("rows"))).toHaveLength(1);
  });

  test("is not shown to another account or parent", async () => {
    const { theirs, ours } = folder();
    const group = (account?: string) => ({ channel: "slack", account, group: "G1" });
    const key = await theirs("key", { channel: "slack", accountId: "work", peer: { kind: "group", id: "G1" } });
    for (const each of [key, "agent:main:subagent:helper"])
      await theirs("create", each, [user("A secret."), assistant("Kept.")]);
    await theirs("route", key, { channel: "slack", accountId: "work", to: "channel:G1" });
    await theirs("patch", "agent:main:subagent:helper", { spawnedBy: key });
    await ours(async ({ contextOf }) => {
      for (const account of ["work", "home", undefined]) {
        const expected = account === "work" ? "A secret.\nKept." : "";
        expect(await contextOf(group(account))).toBe(expected);
        expect(await contextOf({ subagent: "helper", parent: group(account) })).toBe(expected);
      }
    });
  });

  test("is not shown to a peer whose id differs only in case, here or back there", async () => {
    const { theirs, ours, expectRoundTrip } = folder();
    const [upper, lower] = ["U2", "u2"].map((peer) => ({ channel: "slack", peer }));
    const key = await theirs("key", theirRoute(upper));
    await theirs("create", key, [user("A secret."), assistant("Kept.")]);
    await theirs("route", key, { channel: "slack", to: "user:U2" });
    await ours(({ send }) => send(lower));
    expect(await expectRoundTrip(upper, key)).toEqual(["A secret.", "Kept."]);
    expect(await expectRoundTrip(lower, `${key}%_`)).toEqual(["Hello", "OK."]);
  });
});

describe("a chat that began here", () => {
  test.each(cases(FOUND_BY_ROUTE))("is found by OpenClaw's routing, and here again: %j %j", async (route, session) => {
    const { theirs, ours, expectRoundTrip } = folder({}, session);
    await ours(({ send }) => send(route));
    const key = await theirs("key", { ...theirRoute(route), ...session });
    expect(await expectRoundTrip(route, key)).toEqual(["Hello", "OK."]);
    expect(Object.keys(await theirs("rows"))).toEqual([key]);
  });

  test.each(cases(KEYED_APART))(
    "opens there by our key, which OpenClaw may lowercase: %j %j",
    async (route, session) => {
      const { ours, expectRoundTrip } = folder({}, session);
      const { key } = await ours(({ send }) => send(route));
      expect(await expectRoundTrip(route, key)).toEqual(["Hello", "OK."]);
    },
  );

  test.each(cases(KEYED_APART))("is routed to there once its row is renamed: %j %j", async (route, session) => {
    const { dir, theirs, ours, expectRoundTrip } = folder({}, session);
    const { key } = await ours(({ send }) => send(route));
    const theirKey = await theirs("key", { ...theirRoute(route), ...session });
    expect(await theirs("row", theirKey)).toBeUndefined();
    const path = join(dir, "sessions.json");
    writeFileSync(path, JSON.stringify({ [theirKey]: JSON.parse(readFileSync(path, "utf8"))[key] }));
    expect(await expectRoundTrip(route, theirKey)).toEqual(["Hello", "OK."]);
  });

  test.each(["Ticket-7", "ticket:7"])("under the host's id %s outlasts the lowercasing of its key", async (id) => {
    const { theirs, ours, expectRoundTrip } = folder();
    const { key } = await ours(({ send }) => send(id));
    expect(await expectRoundTrip(id, key)).toEqual(["Hello", "OK."]);
    expect(Object.keys(await theirs("rows"))).toEqual([key.toLowerCase()]);
  });

  test.each([
    [(name: string) => ({ owner: name, chat: "Ticket-7" })],
    [(name: string) => ({ subagent: "Helper", parent: name })],
  ])("under an owner or parent stays apart from one that differs only in case: %#", async (targetOf) => {
    const { theirs, ours, expectRoundTrip } = folder();
    const names = ["Ann", "ann"];
    const keys = await ours(({ send }) =>
      Promise.all(names.map(async (name) => (await send(targetOf(name), name)).key)),
    );
    for (const [index, name] of names.entries())
      expect(await expectRoundTrip(targetOf(name), keys[index])).toEqual([name, "OK."]);
    expect(Object.keys(await theirs("rows"))).toHaveLength(2);
  });

  test("does not pass to the host's id that its lowercased key spells", async () => {
    const { theirs, ours } = folder({ commands: {} });
    const { key } = await ours(({ send }) => send("Ab", "A secret."));
    await theirs("patch", key, { label: "Seen there" });
    await ours(async ({ send, contextOf }) => {
      await send("ab");
      expect(await contextOf("ab")).toBe("Hello\nOK.");
      expect(await contextOf("AB")).toBe("");
      expect(await contextOf("Ab")).toBe("A secret.\nOK.");
      expect(await contextOf({ key: key.toLowerCase() })).toBe("A secret.\nOK.");
      await send("Ab", "/new Another secret.");
      expect(await contextOf("Ab")).toBe("Another secret.\nOK.");
      expect(await contextOf("ab")).toBe("Hello\nOK.");
    });
  });

  test("is merged by OpenClaw with a newer one whose id differs only in case, and its transcript stays", async () => {
    const { dir, theirs, ours } = folder();
    const [older, newer] = ["ab", "AB"].map((peer) => ({ channel: "slack", peer }));
    const first = await ours(({ send }) => send(older, "Older."), { now: () => Date.now() - 60_000 });
    const second = await ours(({ send }) => send(newer, "Newer."));
    expect(Object.keys(await theirs("rows"))).toEqual([first.key, second.key]);
    expect(await theirs("row", first.key)).toMatchObject({ sessionId: second.sessionId });

    await theirs("patch", first.key, { label: "Seen there" });
    expect(Object.keys(await theirs("rows"))).toEqual([first.key]);
    expect(readdirSync(dir)).toContain(`${first.sessionId}.jsonl`);
    await ours(async ({ contextOf }) => {
      expect(await contextOf(newer)).toBe("Newer.\nOK.");
      expect(await contextOf(older)).toBe("");
    });
  });
});
