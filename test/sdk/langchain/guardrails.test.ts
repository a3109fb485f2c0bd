import { setImmediate } from "node:timers/promises";
import { AIMessage } from "@langchain/core/messages";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createMiddleware, modelCallLimitMiddleware, piiMiddleware } from "langchain";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { textIn } from "../../support/harness.js";
import { lookupTool } from "./driver.js";
import { stage } from "./stage.js";

const MAIL = "Write to a@example.com";
const pii = (strategy: "block" | "redact") =>
  piiMiddleware("email", { strategy, applyToOutput: true, applyToToolResults: true });
const ends = (hook: string) =>
  createMiddleware({
    name: "Ends",
    [hook]: { canJumpTo: ["end"], hook: () => ({ jumpTo: "end", messages: [new AIMessage("Refused.")] }) },
  });

test("an answer that a hook throws on is never sent", async () => {
  const middleware = [threadkeepMiddleware(), pii("block")];
  const { sessions, goOn, sent } = await stage({ middleware, reply: [MAIL, "Fine."] });
  const send = vi.fn();
  await sessions.receive("chat", "Who?");
  await expect(goOn({ messages: "Who?" }, { send })).rejects.toThrow(/PII/);
  await sessions.receive("chat", "Well?");
  await goOn(undefined, { send });
  expect(send.mock.calls.map(([{ text }]) => text)).toEqual(["Fine."]);
  expect(textIn(sent[1])).not.toContain("example");
});

test("an answer that a hook rewrites is stored and sent as rewritten", async () => {
  const { say, session } = await stage({ middleware: [threadkeepMiddleware(), pii("redact")], reply: [MAIL] });
  expect((await say("Who?")).text).toBe("Write to [REDACTED_EMAIL]");
  expect(textIn(await session.context())).not.toContain("example");
});

test("an answer that a hook gives in place of the model's is stored each time", async () => {
  const { say, roles } = await stage({ middleware: [threadkeepMiddleware(), ends("beforeAgent")] });
  expect([(await say("one")).text, (await say("two")).text]).toEqual(["Refused.", "Refused."]);
  expect(await roles()).toEqual(["user", "assistant", "user", "assistant"]);
});

describe.each([
  ["first", false],
  ["last", false],
  ["first", true],
  ["last", true],
])("listed %s (checkpointer: %s)", (order, saves) => {
  const guarded = (guard: object, options = {}) =>
    stage({
      middleware: order === "first" ? [threadkeepMiddleware(), guard] : [guard, threadkeepMiddleware()],
      checkpointer: saves ? new MemorySaver() : undefined,
      ...options,
    });
  const places = [
    ["input", MAIL, {}],
    ["answer", "Who?", { reply: [MAIL, "Done."] }],
    ["result", "Who?", { body: () => MAIL }],
  ] as const;
  const hooks = ["beforeAgent", "beforeModel", "afterModel", "afterAgent"];

  test.each(places)("a guardrail's error retracts the %s", async (_what, text, options) => {
    const { say, sessions, session } = await guarded(pii("block"), options);
    await expect(say(text)).rejects.toThrow(/PII/);
    expect(await sessions.list({ waiting: true })).toEqual([]);
    expect(textIn(await session.context())).not.toContain("example");
  });

  test.each(places)("between begin and end, a guardrail's error retracts the %s", async (_what, text, options) => {
    const { agent, config, sessions, session } = await guarded(pii("block"), options);
    const turn = await sessions.begin("chat", text);
    await expect(agent.invoke({ messages: text }, config(turn.session))).rejects.toThrow(/PII/);
    expect((await turn.end()).deliver).toBe(false);
    expect(await sessions.list({ waiting: true })).toEqual([]);
    expect(textIn(await session.context())).not.toContain("example");
  });

  test.each([4, 5, 6, 7])("between begin and end, a limit of %i steps takes no result back", async (recursionLimit) => {
    const guard = createMiddleware({ name: "Passes", beforeModel: () => {} });
    const reply = () => toolCallAnswer(toolCall("lookup", { query: "one" }));
    const { agent, config, sessions, session, lookup } = await guarded(guard, { reply });
    const turn = await sessions.begin("chat", "one");
    const run = agent.invoke({ messages: "one" }, { ...config(turn.session), recursionLimit });
    await expect(run).rejects.toThrow(/Recursion/);
    await turn.end({ failed: true });
    expect(textIn(await session.context()).split("Found one").length - 1).toBe(lookup.mock.calls.length);
  });

  test("a reader who leaves the stream takes no result back", async () => {
    const slow = createMiddleware({ name: "Slow", beforeModel: () => setImmediate() });
    const { agent, config, sessions, session } = await guarded(slow);
    await sessions.turn("chat", "one", async (own) => {
      for await (const update of await agent.stream({ messages: "one" }, config(own))) if ("tools" in update) break;
    });
    expect(textIn(await session.context())).toContain("Found one");
  });

  test.each(places)("a redaction of the %s is what is sent and kept", async (_what, text, options) => {
    const { say, session, sent } = await guarded(pii("redact"), options);
    await say(text, { messageId: "m" });
    expect((await say(text, { messageId: "m" })).kind).toBe("duplicate");
    expect(JSON.stringify([sent, await session.messages()])).not.toContain("example");
    expect(textIn(await session.context())).toContain("[REDACTED_EMAIL]");
  });

  test.each([...hooks, "wrapModelCall"])("any error of %s retracts what it judged", async (hook) => {
    const guard = createMiddleware({ name: "Throws", [hook]: () => Promise.reject(new Error("Blocked.")) });
    const { say, session } = await guarded(guard, { reply: ["SECRET"] });
    await expect(say(hook.startsWith("after") ? "Who?" : "SECRET")).rejects.toThrow("Blocked.");
    expect(textIn(await session.context())).not.toContain("SECRET");
  });

  test.each(hooks)("a jump in %s retracts what it judged, and its refusal is the answer", async (hook) => {
    const { say, sessions, session } = await guarded(ends(hook), { reply: ["SECRET"] });
    expect((await say(hook.startsWith("before") ? "SECRET" : "Who?")).text).toBe("Refused.");
    expect(await sessions.list({ waiting: true })).toEqual([]);
    const context = textIn(await session.context());
    expect([context.includes("SECRET"), context.split("Refused.").length]).toEqual([false, 2]);
  });

  test("received messages are judged, and one that comes in mid-run waits for the next", async () => {
    const { sessions, goOn, lookup, sent } = await guarded(pii("redact"));
    lookup.mockImplementationOnce(() => sessions.receive("chat", `Late: ${MAIL}`).then(() => "seen"));
    await sessions.receive("chat", MAIL, { answer: false });
    await sessions.receive("chat", "Who?");
    await goOn();
    expect(textIn(sent[1])).toMatch(/^Write to \[REDACTED_EMAIL]\s+Who\?\s+seen$/);
    await goOn();
    expect(textIn(sent[2])).toContain("Late: Write to [REDACTED_EMAIL]");
    expect(JSON.stringify(sent)).not.toContain("example");
  });

  test("a limit on calls takes nothing back", async () => {
    const { say, session } = await guarded(modelCallLimitMiddleware({ runLimit: 1, exitBehavior: "end" }));
    await say("one");
    expect(textIn(await session.context())).toContain("Found one");
  });
});

test.each(["beforeAgent", "beforeModel"])("a pause in %s is no block, and later hooks still count", async (hook) => {
  const pauses = createMiddleware({ name: "Pauses", [hook]: () => void interrupt("May it?") });
  const { agent, sessions, session, config, goOn, sent } = await stage({
    middleware: [threadkeepMiddleware(), pauses, pii("redact")],
    checkpointer: new MemorySaver(),
    reply: ["Fine."],
  });
  await sessions.turn("chat", MAIL, async (own) => void (await agent.invoke({ messages: MAIL }, config(own))));
  expect(textIn(await session.context())).toBe(MAIL);
  expect((await goOn(new Command({ resume: true }))).text).toBe("Fine.");
  expect(textIn(sent[0])).toBe("Write to [REDACTED_EMAIL]");
});

test.each([
  ["NO_REPLY", ""],
  ["NO", "NO"],
  ["Done.\n\nNO_REPLY", "Done."],
])("the graph's streams show %j as %j", async (answer, expected) => {
  const { agent, sessions, config } = await stage({ reply: () => answer });
  const shown = ["", "", ""];
  const input = { messages: "Hi" };
  await sessions.turn("a", "Hi", async (session) => {
    for await (const [chunk] of await agent.stream(input, { ...config(session), streamMode: "messages" }))
      shown[0] += chunk.text;
  });
  await sessions.turn("b", "Hi", async (session) => {
    for await (const { event, data } of agent.streamEvents(input, config(session)))
      if (event === "on_chat_model_stream") shown[1] += data.chunk.text;
  });
  await sessions.turn("c", "Hi", async (session) => {
    const run = await agent.streamEvents(input, { ...config(session), version: "v3" });
    for await (const message of run.messages) for await (const text of message.text) shown[2] += text;
  });
  expect(shown).toEqual([expected, expected, expected]);
});

test("a received message is not streamed back", async () => {
  const { agent, sessions, config } = await stage({ reply: ["Hello."] });
  await sessions.receive("chat", "Hi");
  let shown = "";
  await sessions.turn("chat", null, async (session) => {
    for await (const [chunk] of await agent.stream({ messages: [] }, { ...config(session), streamMode: "messages" }))
      shown += chunk.text;
  });
  expect(shown).toBe("Hello.");
});

test("a turn that fails leaves the answer of an earlier one, whose run skipped its last hook", async () => {
  const skip = createMiddleware({ name: "Skip", afterModel: { canJumpTo: ["end"], hook: () => ({ jumpTo: "end" }) } });
  const middleware = [threadkeepMiddleware(), pii("redact"), skip];
  const { say, goOn, sessions, session } = await stage({ middleware, reply: ["First.", new Error("Down.")] });
  await say("one");
  await sessions.receive("chat", "two");
  await expect(goOn()).rejects.toThrow("Down.");
  expect(textIn(await session.context())).toContain("First.");
});

test("a received message that an earlier beforeAgent hook could not see is not sent, and still waits", async () => {
  const middleware = [createMiddleware({ name: "Early", beforeAgent: () => {} }), threadkeepMiddleware()];
  const { sessions, goOn, sent } = await stage({ middleware });
  await sessions.receive("chat", "Hi");
  await expect(goOn()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect(sent).toEqual([]);
  expect(await sessions.list({ waiting: true })).toHaveLength(1);
});

test("the result of a returnDirect tool is the turn's answer", async () => {
  const tools = [
    Object.assign(
      lookupTool(() => "Direct."),
      { returnDirect: true },
    ),
  ];
  expect((await (await stage({ tools })).say("one")).text).toBe("Direct.");
});
