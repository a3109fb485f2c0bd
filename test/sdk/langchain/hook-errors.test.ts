import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createMiddleware, modelCallLimitMiddleware, piiMiddleware, toolCallLimitMiddleware } from "langchain";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { textIn } from "../../support/harness.js";
import { stage } from "./stage.js";

const outages = [
  new TypeError("fetch failed"),
  Object.assign(new Error("Slow down"), { status: 429 }),
  Object.assign(new Error("Bad key"), { status: 401 }),
  new Error("connect ECONNREFUSED"),
];
const failsOnce = (hook: string, error: Error) => {
  const judge = vi.fn().mockRejectedValueOnce(error);
  return { judge, guard: createMiddleware({ name: "Moderates", [hook]: (state) => judge(state) }) };
};

test.each(outages)("input that a hook failed to judge waits, and is judged again: %s", async (error) => {
  const { judge, guard } = failsOnce("beforeModel", error);
  const { say, goOn, sent } = await stage({ middleware: [threadkeepMiddleware(), guard], reply: ["Fine."] });
  await expect(say("Hello")).rejects.toThrow(error.message);
  expect((await goOn()).text).toBe("Fine.");
  expect([judge.mock.calls[1][0].messages.at(-1).text, textIn(sent[0])]).toEqual(["Hello", "Hello"]);
});

test.each([
  ["afterModel", "first"],
  ["afterAgent", "first"],
  ["afterAgent", "last"],
])("an answer that %s failed to judge is asked for again (listed %s)", async (hook, order) => {
  const { guard } = failsOnce(hook, new TypeError("fetch failed"));
  const middleware = order === "first" ? [threadkeepMiddleware(), guard] : [guard, threadkeepMiddleware()];
  const { sessions, goOn, sent } = await stage({ middleware, reply: ["SECRET", "Fine."] });
  const send = vi.fn();
  await sessions.receive("chat", "Hello");
  await expect(goOn(undefined, { send })).rejects.toThrow("fetch failed");
  await goOn(undefined, { send });
  expect(send.mock.calls.map(([{ text }]) => text)).toEqual(["Fine."]);
  expect(textIn(sent[1])).not.toContain("SECRET");
});

test("a block is one even if the blocked text reads like an outage", async () => {
  const middleware = [threadkeepMiddleware(), piiMiddleware("email", { strategy: "block" })];
  const { say, session } = await stage({ middleware });
  await expect(say("timeout@example.com")).rejects.toThrow(/PII/);
  expect(textIn(await session.context())).not.toContain("example");
});

const reviews = (hook: string) =>
  createMiddleware({
    name: "Reviews",
    [hook]: () => {
      if (!interrupt("May it?").ok) throw new Error("Blocked.");
    },
  });
const decision = (ok: boolean) => new Command({ resume: { ok } });

test.each(["beforeAgent", "beforeModel"])("%s blocks the input that it paused on, and no later one", async (hook) => {
  const middleware = [threadkeepMiddleware(), reviews(hook)];
  const { say, goOn, sessions, session } = await stage({ middleware, checkpointer: new MemorySaver() });
  await say("SECRET");
  await sessions.receive("chat", "Later");
  await expect(goOn(decision(false))).rejects.toThrow("Blocked.");
  expect(textIn(await session.context())).toMatch(/^(?!.*SECRET).*Later/s);
});

test.each([
  ["afterModel", true],
  ["afterModel", false],
  ["afterAgent", true],
  ["afterAgent", false],
])("an answer that %s pauses on is sent only once it passes (%s)", async (hook, ok) => {
  const middleware = [threadkeepMiddleware(), reviews(hook)];
  const { goOn, sessions, session } = await stage({ middleware, checkpointer: new MemorySaver(), reply: ["SECRET"] });
  const send = vi.fn();
  await sessions.receive("chat", "Who?");
  expect((await goOn(undefined, { send })).deliver).toBe(false);
  expect(send).not.toHaveBeenCalled();
  const resumed = goOn(decision(ok), { send });
  await (ok ? resumed : expect(resumed).rejects.toThrow("Blocked."));
  expect(send.mock.calls.map(([{ text }]) => text)).toEqual(ok ? ["SECRET"] : []);
  expect(textIn(await session.context()).split("SECRET").length - 1).toBe(ok ? 1 : 0);
  expect(textIn(await session.context())).toContain("Who?");
  expect(await sessions.list({ waiting: true })).toEqual([]);
});

test.each([
  ["model calls", modelCallLimitMiddleware({ runLimit: 1, exitBehavior: "error" }), 1],
  ["tool calls", toolCallLimitMiddleware({ runLimit: 1, exitBehavior: "error" }), 2],
  ["one tool's calls", toolCallLimitMiddleware({ toolName: "lookup", runLimit: 1, exitBehavior: "error" }), 2],
])("between begin and end, a limit on %s takes nothing back", async (_what, limit, answers) => {
  const reply = () => toolCallAnswer(toolCall("lookup", { query: "one" }));
  const { agent, config, sessions, session } = await stage({ middleware: [threadkeepMiddleware(), limit], reply });
  const turn = await sessions.begin("chat", "one");
  await expect(agent.invoke({ messages: "one" }, config(turn.session))).rejects.toThrow(/limit/);
  await turn.end({ failed: true });
  expect(textIn(await session.context())).toContain("Found one");
  expect((await session.messages()).filter(({ message }) => message.role === "assistant")).toHaveLength(answers);
});

test("between begin and end, a guardrail beside a limit still blocks", async () => {
  const guard = piiMiddleware("email", { strategy: "block", applyToToolResults: true });
  const middleware = [threadkeepMiddleware(), modelCallLimitMiddleware({ runLimit: 5 }), guard];
  const { agent, config, sessions, session } = await stage({ middleware, body: () => "a@example.com" });
  const turn = await sessions.begin("chat", "one");
  await expect(agent.invoke({ messages: "one" }, config(turn.session))).rejects.toThrow(/PII/);
  await turn.end({ failed: true });
  expect(textIn(await session.context())).not.toContain("example");
});

test("an answer is not sent if a hook pauses on it after our last one", async () => {
  const middleware = [reviews("afterAgent"), threadkeepMiddleware()];
  const { say, sessions, session } = await stage({ middleware, checkpointer: new MemorySaver(), reply: ["SECRET"] });
  await expect(say("Who?")).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect(textIn(await session.context())).not.toContain("SECRET");
  expect(await sessions.list({ waiting: true })).toHaveLength(1);
});
