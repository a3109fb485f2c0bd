import { describe, expect, test } from "vitest";
import { exchanges, type HarnessOptions, image, harness as plainHarness, textIn } from "../support/harness.js";

/** The harness talks in a host's own chat, where commands have to be asked for. */
const harness = (options: HarnessOptions = {}) => plainHarness({ commands: {}, ...options });

test("/status shows the key, the usage and the compactions, without the model or the transcript hearing of it", async () => {
  const { session, say, sent } = harness();
  await session.append(exchanges(2, 500));
  const result = await say(" /STATUS ");
  expect(result).toMatchObject({ kind: "command", deliver: true });
  expect(result.text).toMatch(/agent:main:chat:chat[\s\S]*2,0\d\d \/ 8,000 tokens[\s\S]*🧹 Compactions: 0/);
  expect(sent).toEqual([]);
  expect(await session.history()).toHaveLength(4);
});

test("/compact passes its focus on and counts", async () => {
  const { session, say, summariser } = harness();
  expect((await say("/compact")).text).toBe("Nothing was compacted.");
  await session.append(exchanges(2, 500));
  expect((await say("/compact the travel\nplans")).text).toMatch(/Compacted: 2,0\d\d → \d+ tokens/);
  expect(summariser.requests[0].system).toContain("the travel\nplans");
  expect((await say("/status")).text).toContain("Compactions: 1");
});

test("a failed /compact says so without the provider's words", async () => {
  const { session, say } = harness({ summarise: () => new Error("401 key of org-secret") });
  await session.append(exchanges(2, 50));
  expect((await say("/compact")).text).toMatch(/^The summary could not be written(?!.*org-secret)/);
});

describe("a reset", () => {
  test.each(["/new", "/Reset"])("%s starts a new session and archives the old transcript", async (command) => {
    const { session, say, storage } = harness();
    const { sessionId } = await say("My secret.");
    await session.pin("A rule.");
    const result = await say(command);
    expect(result.kind).toBe("command");
    expect(result.sessionId).not.toBe(sessionId);
    expect((await session.context()).messages).toEqual([]);
    expect((await storage.listLogs()).map(({ name }) => name)).toContain(
      `${sessionId}.jsonl.reset.2026-01-01T12-00-00.000Z`,
    );
  });

  test("takes what follows it as the first message", async () => {
    const { say, sent } = harness();
    await say("Old.");
    expect((await say({ role: "user", content: [{ type: "text", text: "/new What is this?" }, image(10)] })).kind).toBe(
      "reply",
    );
    expect(sent[1].messages).toMatchObject([{ content: [{ text: "What is this?" }, { type: "image" }] }]);
  });

  test("that is delivered twice happens once, and a message from before it stays a duplicate", async () => {
    const { sessions, provider, session } = harness();
    const send = (text: string, messageId: string) =>
      sessions.turn("chat", text, (turn) => turn.step(provider), { messageId });
    await send("Before.", "1");
    await send("/new", "2");
    await send("After.", "3");
    expect([(await send("/new", "2")).kind, (await send("Before.", "1")).kind]).toEqual(["duplicate", "duplicate"]);
    expect(textIn(await session.context())).toBe("After.\nOK.");
  });
});

test.each(["/newsletter", "/status of my order?", "Please /compact"])("%s is only text", async (text) => {
  expect((await harness().say(text)).kind).toBe("reply");
});

test("a system event's text is never a command", async () => {
  const { sessions, provider } = harness();
  expect((await sessions.turn("chat", "/new", (turn) => turn.step(provider), { source: "exec" })).kind).toBe("reply");
});

test("the host can rename commands and turn them off", async () => {
  const kinds = async ({ say }: ReturnType<typeof harness>, ...texts: string[]) =>
    (await Promise.all(texts.map((text) => say(text)))).map(({ kind }) => kind);
  const renamed = harness({
    commands: { compact: ["!shrink"], status: false },
    config: { session: { resetTriggers: ["start over"] } },
  });
  expect(await kinds(renamed, "!shrink", "Start over", "/compact", "/status", "/new")).toEqual([
    "command",
    "command",
    "reply",
    "reply",
    "reply",
  ]);
  expect(await kinds(harness({ commands: false }), "/compact", "/status", "/new")).toEqual(["reply", "reply", "reply"]);
});

test("the host can limit who may use them", async () => {
  const { sessions, provider } = harness({
    commands: { allow: async ({ command, sender }) => command === "status" || sender === "admin" },
  });
  const send = (peer: string, text: string) =>
    sessions.turn({ channel: "slack", group: "g", peer }, text, (turn) => turn.step(provider));
  const { sessionId } = await send("guest", "Hello");
  expect(await send("guest", "/new and more")).toMatchObject({
    kind: "command",
    sessionId,
    text: expect.stringContaining("not allowed"),
  });
  expect((await send("guest", "/status")).text).toContain("Session:");
  expect((await send("admin", "/new")).sessionId).not.toBe(sessionId);
});

test("two chats that share a session may use the same message id", async () => {
  const { sessions, provider } = harness({
    config: { session: { identityLinks: { me: ["telegram:1", "slack:U2"] } } },
  });
  const send = async (channel: string, peer: string) =>
    (await sessions.turn({ channel, peer }, "Hi", (turn) => turn.step(provider), { messageId: "7" })).kind;
  expect([await send("telegram", "1"), await send("slack", "U2"), await send("slack", "U2")]).toEqual([
    "reply",
    "reply",
    "duplicate",
  ]);
});
