import { memoryStorage, type Session, type SessionManager } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { expect, it } from "vitest";
import { coded, manager, say, texts, user } from "./support.js";

const bad = (value: unknown) => value as never;
const circular: Record<string, unknown> = {};
circular.self = circular;

it.each<[string, string, (session: Session, sessions: SessionManager) => unknown]>([
  ["a blank input", "INVALID_MESSAGE", (_, all) => all.turn("a", " \n", say("x"))],
  ["no input", "INVALID_MESSAGE", (_, all) => all.turn("a", bad(undefined), say("x"))],
  ["an answer as input", "INVALID_MESSAGE", (_, all) => all.turn("a", textAnswer("x"), say("x"))],
  ["one bad message in a batch", "INVALID_MESSAGE", (one) => one.append([user("x"), bad({ role: "system" })])],
  ["a hole in a batch", "INVALID_MESSAGE", (one) => one.append(new Array(1))],
  ["a block with no text", "INVALID_MESSAGE", (one) => one.append(bad({ role: "user", content: [{ type: "text" }] }))],
  [
    "a null isError",
    "INVALID_MESSAGE",
    (one) => one.append(bad({ role: "toolResult", toolCallId: "t", content: "", isError: null })),
  ],
  ["a model that is no name", "INVALID_MESSAGE", (one) => one.append(bad({ ...textAnswer("x"), model: {} }))],
  ["raw bytes", "INVALID_MESSAGE", (one) => one.append(bad({ ...user("x"), file: Buffer.from("x") }))],
  ["a cycle", "LIMIT_EXCEEDED", (one) => one.append(bad({ ...user("x"), circular }))],
  ["a model that returns nothing", "INVALID_MESSAGE", (one) => one.step(bad(async () => {}))],
  ["no target", "INVALID_TARGET", (_, all) => all.turn(bad(null), "x", say("x"))],
  ["a route with no peer", "INVALID_TARGET", (_, all) => all.turn({ channel: "slack" }, "x", say("x"))],
  ["no function to run", "INVALID_ARGUMENT", (_, all) => all.turn("a", "x", bad(undefined))],
  ["a misspelt option", "INVALID_ARGUMENT", (_, all) => all.begin("a", "x", bad({ messageID: "1" }))],
  [
    "a controller for a signal",
    "INVALID_ARGUMENT",
    (one) => one.append(user("x"), bad({ signal: new AbortController() })),
  ],
  ["null options for status", "INVALID_ARGUMENT", (one) => one.status(bad(null))],
  ["a bad signal for list", "INVALID_ARGUMENT", (_, all) => all.list(bad({ signal: 1 }))],
  ["a bad signal for close", "INVALID_ARGUMENT", (_, all) => all.close(bad({ signal: 1 }))],
  ["a negative limit", "INVALID_ARGUMENT", (one) => one.history({ limit: -1 })],
  ["a null update", "INVALID_ARGUMENT", (one) => one.update(bad(null))],
  ["an async update", "INVALID_ARGUMENT", (one) => one.update(bad(() => Promise.reject(new Error("x"))))],
  ["an unknown event", "INVALID_ARGUMENT", async (_, all) => all.on(bad("toString"), () => {})],
  ["an id that would escape the folder", "UNSAFE_ID", (one) => one.update({ sessionId: "../x" })],
])("%s gets %s and the session goes on", async (_name, code, act) => {
  const sessions = manager();
  await sessions.turn("a", "hi", async (session) => {
    await expect(act(session, sessions)).rejects.toMatchObject(coded(code));
    await say("hello")(session);
  });
  expect(await texts(sessions.open("a"))).toEqual(["hi", "hello"]);
});

it("refuses a stored id that would escape the folder, until the row is mended", async () => {
  const storage = memoryStorage();
  const sessions = manager({ storage });
  await storage.updateRow("agent:main:chat:a", () => ({ sessionId: "../x", updatedAt: 1 }));
  await expect(sessions.turn("a", "hi", say("no"))).rejects.toMatchObject(coded("UNSAFE_ID"));
  await storage.updateRow("agent:main:chat:a", () => undefined);
  expect((await sessions.turn("a", "hi", say("hello"))).text).toBe("hello");
});

/** Overwrites every string in a value, in place. */
function scribble(value: object) {
  for (const [name, inner] of Object.entries(value)) {
    if (typeof inner === "string") Reflect.set(value, name, "scribbled");
    else if (inner && typeof inner === "object") scribble(inner);
  }
}

it("is not changed by what a host does to the objects that it passed in or got back", async () => {
  const sessions = manager();
  const target = { channel: "slack", peer: "U1" };
  const session = sessions.open(target);
  async function passing<T extends object>(value: T, call: (value: T) => Promise<object>) {
    const result = call(value);
    scribble(value);
    scribble(await result);
  }
  await passing(user("hi"), (input) =>
    sessions.turn(target, input, async (own) => scribble(await say("hello")(own)), { messageId: "m1" }),
  );
  await passing({ messageId: "m1" }, (options) => sessions.turn(target, "hi", say("twice"), options));
  await passing([user("note")], (messages) => session.append(messages));
  scribble((await session.prepare()).messages);
  await passing(textAnswer("noted"), (answer) => session.record(answer));
  await passing({ task: { name: "kept" } }, (patch) => session.update(patch));
  scribble(await Promise.all([session.context(), session.history(), session.status(), sessions.list()]));
  expect(await texts(session)).toEqual(["hi", "hello", "note", "noted"]);
  expect(await sessions.list()).toMatchObject([{ task: { name: "kept" }, deliveryContext: { to: "U1" } }]);
});

it.each([undefined, null, 7, { text: "x" }])("names the content when it is %j, for every role", async (content) => {
  const session = manager().open("a");
  for (const role of ["user", "assistant", "toolResult", "custom"])
    await expect(session.append(bad({ role, content, toolCallId: "t", customType: "c" }))).rejects.toMatchObject({
      ...coded("INVALID_MESSAGE"),
      message: "Invalid message. content: expected a string or an array of blocks",
    });
});

it("holds the numbers of a message as they will read back", async () => {
  const storage = memoryStorage();
  const numbers = [-0, 1.5, Number.NaN, Number.POSITIVE_INFINITY];
  const call = { type: "toolCall", id: "t", name: "sum", arguments: { ...numbers, numbers } };
  const session = manager({ storage }).open("a");
  await session.append([user("x"), { role: "assistant", content: [call] }]);
  for (const reader of [session, manager({ storage }).open("a")])
    expect((await reader.context()).messages[1].content).toEqual([JSON.parse(JSON.stringify(call))]);
});
