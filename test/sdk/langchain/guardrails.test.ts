import { AIMessage } from "@langchain/core/messages";
import { createMiddleware, piiMiddleware } from "langchain";
import { threadkeepGuardrail, threadkeepMiddleware } from "threadkeep/langchain";
import { expect, test, vi } from "vitest";
import { textIn } from "../../support/harness.js";
import { stage } from "./stage.js";

const MAIL = "Write to a@example.com";
const pii = (strategy: "block" | "redact") =>
  piiMiddleware("email", { strategy, applyToOutput: true, applyToToolResults: true });
const ends = (hook: string) =>
  createMiddleware({
    name: "Ends",
    [hook]: { canJumpTo: ["end"], hook: () => ({ jumpTo: "end", messages: [new AIMessage("Refused.")] }) },
  });

test("an answer whose run a hook fails is never sent, and its question is answered afresh", async () => {
  const middleware = [threadkeepMiddleware(), pii("block")];
  const { sessions, goOn, sent } = await stage({ middleware, reply: [MAIL, "Fine."] });
  const send = vi.fn();
  await sessions.receive("chat", "Who?");
  await expect(goOn({ messages: "Who?" }, { send })).rejects.toThrow(/PII/);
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

test.each([
  ["input", MAIL, {}],
  ["answer", "Who?", { reply: [MAIL] }],
  ["result", "Who?", { body: () => MAIL }],
])("a wrapped guardrail's error retracts the %s", async (_what, text, options) => {
  const middleware = [threadkeepMiddleware(), threadkeepGuardrail(pii("block"))];
  const { say, sessions, session } = await stage({ middleware, ...options });
  await expect(say(text)).rejects.toThrow(/PII/);
  expect(await sessions.list({ waiting: true })).toEqual([]);
  expect(textIn(await session.context())).not.toContain("example");
});

test.each(["beforeAgent", "beforeModel", "afterModel", "afterAgent"])(
  "a wrapped guardrail's jump in %s retracts what it judged, and its refusal is the answer",
  async (hook) => {
    const middleware = [threadkeepMiddleware(), threadkeepGuardrail(ends(hook))];
    const { say, sessions, session } = await stage({ middleware, reply: ["SECRET"] });
    expect((await say(hook.startsWith("before") ? "SECRET" : "Who?")).text).toBe("Refused.");
    expect(await sessions.list({ waiting: true })).toEqual([]);
    const context = textIn(await session.context());
    expect([context.includes("SECRET"), context.split("Refused.").length]).toEqual([false, 2]);
  },
);

test("a turn that fails leaves the answer of an earlier one, whose run skipped its last hook", async () => {
  const skip = createMiddleware({ name: "Skip", afterModel: { canJumpTo: ["end"], hook: () => ({ jumpTo: "end" }) } });
  const middleware = [threadkeepMiddleware(), pii("redact"), skip];
  const { say, goOn, sessions, session } = await stage({ middleware, reply: ["First.", new Error("Down.")] });
  await say("one");
  await sessions.receive("chat", "two");
  await expect(goOn()).rejects.toThrow("Down.");
  expect(textIn(await session.context())).toContain("First.");
});
