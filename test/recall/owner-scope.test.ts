import { expect, test } from "vitest";
import { harness, textIn } from "../support/harness.js";

const chat = (id: string) => ({ owner: "ann", chat: id });
const SECRET = "My locker code is zebra-4471.";

function annsChats(session = {}) {
  const world = harness({ config: { recall: { scope: "owner" }, session } });
  const say = (id: string, text: string) => {
    world.clock.advance(1000);
    return world.sessions.turn(chat(id), text, (turn) => turn.step(world.provider));
  };
  return { ...world, say };
}

test("erasing a chat takes its passages out of the owner's other transcripts, archived ones too", async () => {
  const { sessions, storage, say, sent } = annsChats();
  await say("gym", SECRET);
  for (const id of ["home", "work"]) {
    await say(id, "What is my locker code?");
    expect(textIn(...sent.slice(-1))).toContain(SECRET);
  }
  await sessions.reset(chat("home"));
  const order = await sessions.list({ owner: "ann" });
  await sessions.erase(chat("gym"));
  for (const { name } of await storage.listLogs())
    for await (const batch of storage.readLog(name)) expect(JSON.stringify(batch), name).not.toContain("zebra");
  expect(await sessions.list({ owner: "ann" })).toEqual(order.slice(0, 2));
  await say("work", "Tell me my locker code again?");
  expect(textIn(...sent.slice(-1))).not.toContain("zebra");
  expect(await sessions.open(chat("work")).messages()).toHaveLength(4);
});

test("only the fifty most recently used other chats are searched", async () => {
  const { sessions, say } = annsChats();
  await say("gym", SECRET);
  const search = () => sessions.open(chat("new")).search("locker");
  for (let index = 0; index < 49; index++) await say(`chat${index}`, "Hi");
  expect(await search()).toMatchObject([{ key: sessions.open(chat("gym")).key, excerpt: SECRET }]);
  await say("one more", "Hi");
  expect(await search()).toEqual([]);
});

test("a chat that has gone idle is behind its wall before its next message", async () => {
  const { sessions, say, clock } = annsChats({ reset: { mode: "idle", idleMinutes: 60 } });
  await say("gym", SECRET);
  expect(await sessions.open(chat("new")).search("locker")).toHaveLength(1);
  clock.advance(2 * 3_600_000);
  expect(await sessions.open(chat("new")).search("locker")).toEqual([]);
});

test.each(["a fresh answer", "a retry"])("%s looks in the other chats again", async (kind) => {
  const { sessions, say, sent, provider } = annsChats();
  await say("gym", SECRET);
  await say("pool", "The locker at the pool is blue.");
  const down = () => Promise.reject(new Error("The provider is down."));
  const ask = (llm: typeof provider | typeof down, text: string | null, replace?: string) =>
    sessions.turn(chat("home"), text, (turn) => turn.step(llm), { replace });
  if (kind === "a retry") await expect(ask(down, "What is my locker code?")).rejects.toThrow("down");
  else await ask(provider, "What is my locker code?");
  expect(JSON.stringify(await sessions.open(chat("home")).history())).toContain(SECRET);
  await sessions.delete(chat("gym"));
  await ask(provider, null, (await sessions.open(chat("home")).messages())[1]?.id);
  expect(textIn(...sent.slice(-1))).not.toContain("zebra");
  expect(textIn(...sent.slice(-1))).toContain("is blue");
});
