import fc from "fast-check";
import { type KeyOptions, parseSessionKey, type SessionEntry, sessionKeyFor, type Target } from "threadkeep";
import { expect, test } from "vitest";
import { resolveTarget } from "../src/routing/resolve-target.js";
import { routeFields } from "../src/routing/route-fields.js";
import { findStoredKey } from "../src/routing/stored-key.js";

const seeded = { seed: 1, numRuns: 2000 };
const words = "chat cron hook direct dm group thread topic run heartbeat main agent owner parent".split(" ");
const pieces = [
  ...words,
  ":",
  "%",
  "%3A",
  "%3a",
  "%41",
  "𐐀",
  "Σ",
  "%_",
  "a",
  "A",
  "İ",
  " ",
  "\0",
  "\n",
  "\ud800",
  "\udc00",
  "😀",
];
const id = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 }).map((parts) => parts.join(""));
const name = fc.constantFrom(...words, "slack", "a:b");
const identityLinks = { Alice: ["telegram:1", "slack:U2"] };
const slack = (peer: string) => ({ channel: "slack", peer });

/** A store in which `visit` does what an inbound message does. */
function storeWith(initial: Record<string, Partial<SessionEntry>>, options?: KeyOptions) {
  const blank = { sessionId: "s", updatedAt: 0 };
  const rows = new Map(Object.entries(initial).map(([key, row]) => [key, { ...blank, ...row }]));
  const reads: string[] = [];
  async function visit(target: Target) {
    const address = resolveTarget(target, options);
    const key = await findStoredKey(address, async (candidate) => {
      reads.push(candidate);
      return rows.get(candidate);
    });
    rows.set(key, { ...blank, ...rows.get(key), ...routeFields(address) });
    return key;
  }
  return { rows, reads, visit };
}

test.each<[Target, string, KeyOptions?]>([
  ["c1", "agent:main:chat:c1"],
  [{ main: true }, "agent:a:home", { agentId: "A", mainKey: "Home" }],
  [{ channel: "Signal", peer: "+1555" }, "agent:main:signal:direct:+1555"],
  [slack("1"), "agent:main:main", { dmScope: "main" }],
  [slack("1"), "agent:main:direct:1", { dmScope: "per-peer" }],
  [slack("1"), "agent:main:slack:default:direct:1", { dmScope: "per-account-channel-peer" }],
  [{ channel: "telegram", group: -100, peer: 1, topic: 5 }, "agent:main:telegram:group:-100:topic:5"],
  [{ channel: "slack", channelId: "c1", thread: "1.2" }, "agent:main:slack:channel:c1:thread:1.2"],
  [{ ...slack("1"), account: "Default" }, "agent:main:slack:direct:1"],
  [{ ...slack("1"), account: "Work" }, "agent:main:slack:work:direct:1"],
  [{ ...slack("1"), account: "work" }, "agent:main:direct:1", { dmScope: "per-peer" }],
  [{ channel: "slack", account: "work", group: "G" }, "agent:main:slack:work:group:G", { dmScope: "main" }],
  [{ ...slack("U2"), account: "work" }, "agent:main:%_:work:direct:alice", { identityLinks }],
  [{ owner: "Ann", chat: "C1" }, "agent:main:chat:owner:%41nn:C1"],
  [{ subagent: "helper", parent: "c1" }, "agent:main:subagent:parent:agent%3amain%3achat%3ac1:helper"],
  [{ cron: "j", run: "r" }, "cron:j:run:r"],
  [{ key: "agent:main:hook:h" }, "hook:h"],
  [{ key: "agent:main:slack:dm:1" }, "agent:main:slack:direct:1"],
  [{ main: true, heartbeat: true }, "agent:main:main:heartbeat"],
])("%j has the key %s", (target, key, options) => {
  expect(sessionKeyFor(target, options)).toBe(key);
});

test("shared-dm: two people have two sessions unless sharing is chosen", () => {
  expect(sessionKeyFor(slack("a"))).not.toBe(sessionKeyFor(slack("b")));
  expect(sessionKeyFor(slack("a"), { dmScope: "main" })).toBe(sessionKeyFor(slack("b"), { dmScope: "main" }));
});

test("id-folding: a route's key parses back to its exact names and ids", () => {
  const thread = fc.option(id, { nil: undefined });
  const chat = fc.constantFrom("direct", "group", "room");
  fc.assert(
    fc.property(name, name, chat, id, thread, fc.boolean(), (channel, account, kind, id, thread, heartbeat) => {
      const target = { channel, account, [kind === "direct" ? "peer" : kind]: id, thread, heartbeat };
      const key = sessionKeyFor(target, { dmScope: "per-account-channel-peer", identityLinks: { a: [] } });
      const parsed = parseSessionKey(key);
      expect(parsed).toMatchObject({ kind, channel, id, heartbeat });
      expect([parsed.thread, parsed.account]).toEqual([thread, account]);
      expect(sessionKeyFor({ key })).toBe(key);
    }),
    seeded,
  );
});

test("no id or main key names another kind of session", () => {
  const kind = fc.constantFrom("chat", "cron", "hook", "subagent", "acp", "explicit");
  fc.assert(
    fc.property(kind, id, name, fc.boolean(), (kind, id, mainKey, heartbeat) => {
      expect(parseSessionKey(sessionKeyFor({ [kind]: id, heartbeat } as Target))).toMatchObject({
        kind,
        id,
        heartbeat,
      });
      const thread = sessionKeyFor({ ...slack("1"), thread: id, heartbeat }, { mainKey, dmScope: "main" });
      expect(parseSessionKey(thread)).toMatchObject({ kind: "main", id: mainKey, thread: id, heartbeat });
    }),
    seeded,
  );
});

test("an owner, a parent and their ids parse back, and owners and parents outlast lowercasing", () => {
  fc.assert(
    fc.property(id, id, fc.boolean(), (owner, id, heartbeat) => {
      const key = sessionKeyFor({ owner, chat: id, heartbeat });
      expect(parseSessionKey(key)).toMatchObject({ kind: "chat", owner, id, heartbeat });
      expect(parseSessionKey(key.toLowerCase()).owner).toBe(owner);
      const child = sessionKeyFor({ subagent: id, parent: { key }, heartbeat });
      expect(parseSessionKey(child)).toMatchObject({ kind: "subagent", spawnedBy: key, id, heartbeat });
      expect(child.toLowerCase()).toBe(child);
    }),
    seeded,
  );
});

// Few enough values that tuples often differ in one place only.
const near = fc.constantFrom("a", "A", "a:A", "a%3AA", "%41", "owner", "parent", "heartbeat", "group", "a:thread:a");
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const account = maybe(fc.constantFrom("a", "group", "direct", "a:direct", "%_"));
const chat = fc.oneof(
  fc.record({ channel: fc.constantFrom("a", "%_"), account, peer: near, thread: maybe(near) }),
  fc.record({ channel: fc.constant("a"), account, group: near, topic: maybe(near) }),
  fc.record({ chat: near }),
  fc.record({ chat: near, owner: near }),
);
const tuple = fc.oneof(chat, fc.record({ subagent: near, parent: maybe(chat) }));
const distinct = <T>(value: fc.Arbitrary<T>, maxLength: number) =>
  fc.uniqueArray(value, { selector: (each) => JSON.stringify(each), maxLength, size: "max" });

test("different (account, chat, parent, owner) tuples never share a key", () => {
  const beating = fc.tuple(tuple, fc.boolean()).map(([target, heartbeat]) => ({ ...target, heartbeat }));
  fc.assert(
    fc.property(distinct(beating, 400), (targets) => {
      const keys = targets.map((target) => sessionKeyFor(target, { identityLinks: { a: ["%_:A"] } }));
      expect(new Set(keys).size).toBe(targets.length);
    }),
    { ...seeded, numRuns: 50 },
  );
});

test("a row that lacks its account, or that OpenClaw lowercased, goes on for its own tuple and no other", async () => {
  await fc.assert(
    fc.asyncProperty(distinct(chat, 40), fc.boolean(), fc.boolean(), async (targets, lowercases, lacksAccount) => {
      const [first, ...others] = targets;
      fc.pre(first !== undefined);
      const bare = "channel" in first ? { ...first, account: undefined } : first;
      const written = sessionKeyFor(lacksAccount ? bare : first);
      const old = lowercases ? written.toLowerCase() : written;
      const { visit } = storeWith({ [old]: routeFields(resolveTarget(first)) });
      const twins = "channel" in first ? [bare, { ...first, account: "other" }] : [];
      const all = [...new Map([...twins, ...others, first].map((each) => [JSON.stringify(each), each])).values()];
      const keys: string[] = [];
      for (const target of [...all, ...all]) keys.push(await visit(target));
      expect(await visit(first)).toBe(old);
      expect(new Set(keys).size).toBe(all.length);
      expect(keys.slice(all.length)).toEqual(keys.slice(0, all.length));
    }),
    { ...seeded, numRuns: 500 },
  );
});

test("a row that was kept apart goes on for the account that it names", async () => {
  const key = "agent:main:slack:direct:u2";
  const { rows, visit } = storeWith({
    [key]: { origin: { from: "slack:U2" } },
    [`${key}%_`]: { origin: { from: "slack:u2", accountId: "work" } },
  });
  const both = async () => [await visit({ ...slack("u2"), account: "work" }), await visit(slack("u2"))];
  expect(await both()).toEqual([`${key}%_`, `${key}%_%_`]);
  rows.delete(key);
  expect(await both()).toEqual([`${key}%_`, `${key}%_%_`]);
});

test("OpenClaw's unescaped keys and unknown keys parse", () => {
  const parentKey = "agent:main:matrix:channel:!Ab:m.org";
  expect(parseSessionKey(`${parentKey}:thread:$x`)).toMatchObject({ id: "!Ab:m.org", thread: "$x", parentKey });
  expect(parseSessionKey("agent:main:explicit:model-run-1").probe).toBe(true);
  expect(["", "global", "agent:main:x:y"].map((key) => parseSessionKey(key).kind)).toEqual(["other", "other", "other"]);
});

test.each([
  "",
  null,
  {},
  { channel: "x" },
  { channel: "x", peer: "" },
  { channel: "x", peer: 2 ** 60 },
  { channel: "x", peer: 1, threadId: 2 },
  { channel: "x", group: 1, room: 2 },
  { main: false },
  { chat: "c", owner: undefined },
  { chat: "c", owner: null },
  { chat: "c", owner: "" },
  { owner: "ann" },
  { channel: "x", peer: 1, owner: "ann" },
  { main: true, cron: "x" },
  { key: "a\0" },
])("the target %j is refused", (target) => {
  expect(() => sessionKeyFor(target as Target)).toThrow(expect.objectContaining({ code: "INVALID_TARGET" }));
});

test("a key may have 2,048 characters", () => {
  expect(sessionKeyFor("x".repeat(2032))).toHaveLength(2048);
  expect(() => sessionKeyFor("x".repeat(2033))).toThrow(expect.objectContaining({ code: "LIMIT_EXCEEDED" }));
});

test.each(["per-peer", "per-channel-peer"] as const)(
  "a link is one session, closed to strangers (%s)",
  async (dmScope) => {
    const { visit } = storeWith({}, { dmScope, identityLinks });
    const key = await visit({ channel: "telegram", peer: 1 });
    expect(await visit(slack("U2"))).toBe(key);
    for (const peer of ["alice", "Alice", "u2", "1", "telegram:1"]) expect(await visit(slack(peer))).not.toBe(key);
  },
);

test("a link does not take over the session that a namesake had before", async () => {
  const key = "agent:main:direct:alice";
  const { visit } = storeWith({ [key]: { origin: { from: "slack:alice" } } }, { dmScope: "per-peer", identityLinks });
  expect(await visit(slack("U2"))).not.toBe(key);
  expect(await visit(slack("alice"))).toBe(key);
});

test.each<[Target, string, Partial<SessionEntry>]>([
  [{ cron: "j" }, "agent:main:cron:j", {}],
  [slack("1"), "agent:main:slack:dm:1", {}],
  [slack("U3"), "agent:main:slack:direct:u3", { lastTo: "user:U3" }],
  [slack("U2"), "agent:main:slack:direct:alice", { origin: { from: "slack:U2" } }],
  [
    { channel: "matrix", channelId: "!Ab:m.org", thread: "$X" },
    "agent:main:matrix:channel:!Ab:m.org:thread:$x",
    { deliveryContext: { to: "room:!Ab:m.org", threadId: "$X" } },
  ],
])("%j continues OpenClaw's row %s", async (target, key, row) => {
  const { visit } = storeWith({ [key]: row }, { identityLinks });
  expect([await visit(target), await visit(target)]).toEqual([key, key]);
});

test("id-folding: a lowercased row goes to no other id, whose own key lasts", async () => {
  const old = "agent:main:slack:direct:u2";
  const { rows, visit } = storeWith({ [old]: { origin: { from: "slack:U2" } } });
  const key = await visit(slack("u2"));
  expect(key).not.toBe(old);
  expect(parseSessionKey(key).id).toBe("u2");
  rows.delete(old);
  expect(await visit(slack("u2"))).toBe(key);
  expect(await storeWith({ [old]: {} }).visit(slack("U2"))).not.toBe(old);
});

test("different peers keep different rows, whatever OpenClaw left", async () => {
  await fc.assert(
    fc.asyncProperty(id, fc.array(id, { maxLength: 3 }), async (first, others) => {
      const peers = [...new Set([...others, first.toLowerCase(), first.toUpperCase(), first])];
      const old = `agent:main:slack:direct:${first.toLowerCase()}`;
      const { visit } = storeWith({ [old]: { origin: { from: `slack:${first}` } } });
      const keys: string[] = [];
      for (const peer of [...peers, ...peers]) keys.push(await visit(slack(peer)));
      expect(new Set(keys).size).toBe(peers.length);
      expect(keys.slice(peers.length)).toEqual(keys.slice(0, peers.length));
      expect(peers.filter((peer, index) => keys[index] === old && peer !== first)).toEqual([]);
    }),
    seeded,
  );
});

test("a known conversation costs one read", async () => {
  const { reads, visit } = storeWith({});
  const key = await visit(slack("U2"));
  reads.length = 0;
  await visit(slack("U2"));
  expect(reads).toEqual([key]);
});

test("a new route replaces every copy of the delivery target", async () => {
  const { rows, visit } = storeWith({ "agent:main:main": { lastThreadId: 7 } }, { dmScope: "main" });
  const row = rows.get(await visit({ ...slack("U2"), to: "D1" }));
  expect(row).toMatchObject({ lastTo: "D1", deliveryContext: { to: "D1" }, route: { target: { to: "D1" } } });
  expect(row?.lastThreadId).toBeUndefined();
  expect(routeFields(resolveTarget("chat"))).toEqual({});
});
