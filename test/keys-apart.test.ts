import { readdirSync } from "node:fs";
import { type ConfigInput, type Route, sessionKeyFor, type Target } from "threadkeep";
import { describe, expect, test } from "vitest";
import { findSession } from "../src/cli/shared/find-session.js";
import { exchanges } from "./support/harness.js";
import { lifecycle } from "./support/lifecycle.js";
import { tempDir } from "./support/temp-dir.js";

type Kit = ReturnType<typeof lifecycle>;

const direct = { channel: "telegram", peer: "7" };
const group = { channel: "telegram", group: "G" };
const identityLinks = { ann: ["telegram:8", "slack:U8"] };
const CHATS: Route[] = [
  direct,
  { ...direct, thread: "T" },
  { ...direct, peer: "8" },
  group,
  { ...group, topic: 5 },
  { channel: "slack", channelId: "C" },
  { channel: "matrix", room: "!Ab:m.org" },
];

/** A row as it was stored when keys and message ids had no account. */
async function storeWithoutAccount({ send, storage }: Kit, route: Route, accountId: string) {
  const { key } = await send(route, "A secret.", { messageId: "1" });
  await storage.updateRow(key, (row) => row && { ...row, origin: { ...row.origin, accountId } });
  return key;
}

describe("accounts", () => {
  test.each([...CHATS, { ...group, heartbeat: true }])("have their own sessions and ids in %j", async (chat) => {
    const { send, contextOf } = lifecycle({ identityLinks });
    for (const account of ["clinic", "shop", "default"])
      expect((await send({ ...chat, account }, account, { messageId: "1" })).kind).toBe("reply");
    expect(await contextOf({ ...chat, account: "Shop" })).toBe("shop\nOK.");
    expect(await contextOf(chat)).toBe("default\nOK.");
  });

  test("leave a linked person one session on each account's name", async () => {
    const { send } = lifecycle({ identityLinks });
    const { key } = await send({ channel: "telegram", peer: "8", account: "shop" });
    expect((await send({ channel: "slack", peer: "U8", account: "shop" })).key).toBe(key);
  });

  test.each(CHATS)("race for a row of %j without an account in its key, and the one it names gets it", async (chat) => {
    const kit = lifecycle({ identityLinks });
    const key = await storeWithoutAccount(kit, chat, "Clinic");
    const race = () =>
      Promise.all(
        ["shop", undefined, "clinic"].map((account) => kit.send({ ...chat, account }, "Hi", { messageId: "1" })),
      );
    const [first, second] = [await race(), await race()];
    expect(first.map((turn) => [turn.kind, turn.key === key])).toEqual([
      ["reply", false],
      ["reply", false],
      ["duplicate", true],
    ]);
    expect(second).toMatchObject(first.map((turn) => ({ kind: "duplicate", key: turn.key })));
    await kit.sessions.reset({ ...chat, account: "clinic" });
    expect((await kit.send({ ...chat, account: "clinic" })).key).toBe(key);
  });

  test("do not update a row that has become another's since it was last seen", async () => {
    const kit = lifecycle();
    const key = await storeWithoutAccount(kit, group, "clinic");
    const theirs = await kit.storage.getRow(key);
    const seen: unknown[] = [];
    await kit.sessions.open(group).update((row) => {
      seen.push(row.sessionId);
      return { label: "mine" };
    });
    expect(await kit.storage.getRow(key)).toEqual(theirs);
    expect(seen).not.toContain(theirs?.sessionId);
    expect((await kit.rowOf(group))?.label).toBe("mine");
  });

  test("do not follow a look-up by key into another's row", async () => {
    const kit = lifecycle();
    const key = await storeWithoutAccount(kit, direct, "clinic");
    expect(await Promise.all([kit.contextOf({ key }), kit.contextOf(direct)])).toEqual(["A secret.\nOK.", ""]);
  });

  test("get a stored heartbeat session with the row of its chat", async () => {
    const kit = lifecycle();
    const beat = (account?: string) => ({ ...direct, account, heartbeat: true });
    await kit.send(beat(), "Clinic's beat.");
    await storeWithoutAccount(kit, direct, "clinic");
    for (const account of ["shop", undefined]) await kit.send(beat(account), "Another.");
    expect(await kit.contextOf(beat("clinic"))).toBe("Clinic's beat.\nOK.");
    for (const account of ["shop", undefined]) expect(await kit.contextOf(beat(account))).toBe("Another.\nOK.");
  });

  describe.each(["main", "per-peer"] as const)("that share a session under dmScope %s", (dmScope) => {
    const accounts = ["shop", undefined, "clinic"];
    async function kinds({ send }: Kit) {
      const turns = accounts.map((account) => send({ ...direct, account }, "Hi", { messageId: "1" }));
      return (await Promise.all(turns)).map(({ kind }) => kind);
    }

    test("keep their message ids apart", async () => {
      const kit = lifecycle({ dmScope });
      expect(await kinds(kit)).toEqual(["reply", "reply", "reply"]);
      expect(await kinds(kit)).toEqual(["duplicate", "duplicate", "duplicate"]);
      expect(await kit.sessions.list()).toHaveLength(1);
    });

    test("receive and retract by their own ids", async () => {
      const { sessions, contextOf } = lifecycle({ dmScope });
      for (const account of accounts)
        await sessions.receive({ ...direct, account }, `To ${account}.`, { messageId: "1", answer: false });
      await sessions.open({ ...direct, account: "shop" }).retract("1");
      expect((await contextOf(direct)).match(/To \w+/g)).toEqual(["To undefined", "To clinic"]);
    });

    test("leave stored ids to the account that the row named, also after a reset", async () => {
      const kit = lifecycle({ dmScope });
      await storeWithoutAccount(kit, direct, "clinic");
      expect(await kinds(kit)).toEqual(["reply", "reply", "duplicate"]);
      await kit.send({ ...direct, account: "other" }, "/new");
      expect(await kinds(kit)).toEqual(["duplicate", "duplicate", "duplicate"]);
    });
  });

  test("have a memory folder each", async () => {
    const workspace = tempDir();
    const { sessions } = lifecycle({}, { workspace });
    for (const account of ["clinic", "shop"]) {
      await sessions.open({ ...group, account }).append(exchanges(2, 100));
      await sessions.open({ ...group, account }).compact();
    }
    expect(readdirSync(`${workspace}/memory`)).toHaveLength(2);
  });
});

describe("a named sub-agent", () => {
  const under = (parent?: Target) => ({ subagent: "Helper", parent });

  test("is apart under each parent, and under none", async () => {
    const { send, contextOf } = lifecycle();
    const parents = [direct, { ...direct, account: "shop" }, "a", "A", under("a"), undefined];
    for (const [index, parent] of parents.entries()) await send(under(parent), `Task ${index}.`);
    expect(await Promise.all(parents.map((parent) => contextOf(under(parent))))).toEqual(
      ["0", "1", "2", "3", "2.\nOK.\nTask 4", "5"].map((tasks) => `Task ${tasks}.\nOK.`),
    );
  });

  test.each(["parentSessionKey", "spawnedBy"])(
    "that was stored with %s goes on for that parent only",
    async (field) => {
      const kit = lifecycle();
      const parentKey = await storeWithoutAccount(kit, group, "clinic");
      const { key } = await kit.send(under(), "Private.");
      await kit.storage.updateRow(key, (row) => row && { ...row, [field]: parentKey });
      const parents = [group, { ...group, account: "shop" }, undefined, { ...group, account: "clinic" }];
      const turns = await Promise.all(parents.map((parent) => kit.send(under(parent))));
      expect(turns.map((turn) => turn.key === key)).toEqual([false, false, false, true]);
    },
  );

  test("is found without a parent if a fork made it, or its id is a new UUID", async () => {
    const { session, send, sessions, contextOf } = lifecycle();
    await send("chat", "Before.");
    await session.fork(under());
    expect(await contextOf(under())).toBe("Before.\nOK.");
    await sessions.reset(under());
    expect((await send(under())).key).toBe(sessionKeyFor(under()));
    const { key } = await send({ subagent: true, parent: "chat" });
    const subagent = key.slice("agent:main:subagent:".length);
    for (const parent of [undefined, "chat"]) expect((await send({ subagent, parent })).key).toBe(key);
  });
});

test("a chat is apart under each owner, and its row names the owner across a reset", async () => {
  const { send, sessions, contextOf, rowOf } = lifecycle();
  await send({ owner: "Ann", chat: "c" }, "A secret.");
  for (const other of [{ owner: "ann", chat: "c" }, "c", "owner:%41nn:c"]) expect(await contextOf(other)).toBe("");
  expect(await rowOf({ owner: "Ann", chat: "c" })).toMatchObject({ owner: "Ann" });
  await sessions.reset({ owner: "Ann", chat: "c" });
  expect(await rowOf({ owner: "Ann", chat: "c" })).toMatchObject({ owner: "Ann" });
});

test.each<[Target, object]>([
  [{ ...group, account: "shop" }, { keyPrefix: "telegram:group:" }],
  [{ ...group, account: "shop" }, { keyPrefix: "telegram:shop:" }],
  [
    { ...group, account: "shop" },
    { chatType: "group", channel: "telegram" },
  ],
  [{ ...direct, account: "shop" }, { rawKeyPrefix: "agent:main:telegram:direct:7" }],
  [
    { ...direct, peer: "8", account: "shop" },
    { keyPrefix: "direct:ann", channel: "telegram" },
  ],
  [{ subagent: "Helper", parent: "c" }, { keyPrefix: "subagent:helper" }],
])("the send policy denies %j by %j", async (target, match) => {
  const sendPolicy: NonNullable<ConfigInput["session"]>["sendPolicy"] = { rules: [{ action: "deny", match }] };
  const { send } = lifecycle({ identityLinks, sendPolicy });
  expect([(await send(target)).deliver, (await send("other")).deliver]).toEqual([false, true]);
});

test("the command line finds a session by its id, and does not choose between accounts", async () => {
  const kit = lifecycle();
  const find = async (name: string) =>
    (await findSession({ agentId: "main", path: "store", dir: undefined, storage: kit.storage }, name)).key;
  const { key } = await kit.send({ subagent: "Helper", parent: direct });
  expect(await find("Helper")).toBe(key);
  await storeWithoutAccount(kit, direct, "clinic");
  await kit.send(direct);
  await expect(find("7")).rejects.toMatchObject({ code: "INVALID_TARGET" });
});
