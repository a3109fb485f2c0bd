import { cpSync } from "node:fs";
import { MockLanguageModelV4 } from "ai/test";
import { type AssistantMessage, toolCallsOf } from "threadkeep";
import { describe, expect, test } from "vitest";
import { filler } from "../../support/harness.js";
import { call, finish, stage, text } from "./stage.js";

const REFUSED = { code: "INVALID_ARGUMENT" };
const settings = { toolApproval: { pay: "user-approval" }, experimental_toolApprovalSecret: "secret" };
const response = (approvalId: string | undefined, approved = true) => ({
  role: "tool",
  content: [{ type: "tool-approval-response", approvalId, approved }],
});

describe.each([false, true])("streaming: %s", (stream) => {
  async function asked(answers: Array<object[] | Error> = [[call("a"), call("b", "pay")]], own = {}) {
    const scene = stage(stream, answers);
    const { content } = await scene.say("Pay.", { ...settings, ...own });
    const approvalId = content.find((part) => part.type === "tool-approval-request")?.approvalId;
    const decide = (approved: boolean, options = {}) =>
      scene.say(response(approvalId, approved), { ...settings, ...own }, options);
    return { ...scene, approvalId, decide };
  }

  test("an approved tool runs once, with no user message and nothing left on the row", async () => {
    const { decide, runs, stored, sent, roles, sessions } = await asked();
    const calls = toolCallsOf((await stored())[1] as AssistantMessage);
    expect(calls.map((block) => block.awaitingApproval)).toEqual([undefined, true]);
    expect((await decide(true)).text).toBe("Done.");
    expect(sent[1].prompt.at(-1)?.content).toMatchObject([1, 2].map((found) => ({ output: { value: { found } } })));
    await expect(decide(true)).rejects.toMatchObject(REFUSED);
    expect(runs).toEqual(["a", "b"]);
    expect(await roles()).toBe("user assistant toolResult toolResult assistant");
    expect((await sessions.open("chat").status()).row).not.toHaveProperty("aiSdkApprovals");
  });

  test("an approval outlasts a silent heartbeat", async () => {
    const { say, decide, runs, sent } = await asked([[call("b", "pay")], [text("HEARTBEAT_OK")]]);
    await say("Anything new?", settings, { source: "heartbeat" });
    expect((await decide(true)).text).toBe("Done.");
    expect(runs).toEqual(["b"]);
    expect(sent.at(-1)?.prompt.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  });

  test("an approval outlasts a heartbeat that calls a tool and speaks", async () => {
    const { say, decide, runs } = await asked([[call("b", "pay")], [call("c")], [text("It is raining.")]]);
    await say("Anything new?", settings, { source: "heartbeat" });
    expect((await decide(true)).text).toBe("Done.");
    expect(runs).toEqual(["c", "b"]);
  });

  test("an approval that comes again with its messageId is a duplicate", async () => {
    const { decide, runs } = await asked();
    await decide(true, { messageId: "yes" });
    const turn = { kind: "duplicate", text: "Done.", deliver: false };
    expect(await decide(true, { messageId: "yes" })).toMatchObject({ text: "", turn });
    await expect(decide(true, { messageId: "other" })).rejects.toMatchObject(REFUSED);
    expect(runs).toEqual(["a", "b"]);
  });

  test("an approval that comes again after the model failed gets its answer", async () => {
    const { decide, runs } = await asked([[call("b", "pay")], new Error("Down.")]);
    await expect(decide(true, { messageId: "yes" })).rejects.toThrow("Down.");
    expect((await decide(true, { messageId: "yes" })).text).toBe("Done.");
    expect(runs).toEqual(["b"]);
  });

  test("two approvals at once run the tool once", async () => {
    const { decide, runs } = await asked();
    const outcomes = await Promise.allSettled([decide(true), decide(true)]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(runs).toEqual(["a", "b"]);
  });

  test("a tool that was running in a crash does not run again", async () => {
    const { say, lookup, approvalId, dir } = await asked();
    const after = stage(stream);
    const execute = () => cpSync(dir, after.dir, { recursive: true, filter: (path) => !path.includes("lock") });
    await say(response(approvalId), { ...settings, tools: { pay: { ...lookup, execute } } });
    expect(await after.sessions.list({ waiting: true })).toHaveLength(1);
    await expect(after.say(response(approvalId), settings)).rejects.toMatchObject(REFUSED);
    await after.say(null, settings);
    expect(JSON.stringify(after.sent[0].prompt)).toContain("outcome is unknown");
    expect(after.runs).toEqual([]);
  });

  test("a denied tool does not run, and the model is told", async () => {
    const { decide, runs, sent } = await asked();
    await decide(false);
    expect(runs).toEqual(["a"]);
    expect(sent[1].prompt.at(-1)?.content[1]).toMatchObject({ toolCallId: "b", output: { type: "execution-denied" } });
  });

  test("a turn without a decision, or with a wrong one, leaves the request open", async () => {
    const { decide, say, runs, sent, approvalId } = await asked();
    expect(await say(null, settings)).toMatchObject({ text: "", turn: { kind: "empty", deliver: false } });
    await expect(say(response("unknown"), settings)).rejects.toMatchObject(REFUSED);
    await expect(say(response(approvalId), settings, { replace: "any" })).rejects.toMatchObject(REFUSED);
    expect(sent).toHaveLength(1);
    await decide(true);
    expect(runs).toEqual(["a", "b"]);
  });

  test.each(["turn", "receive"])("a request lapses when the user writes instead, by %s", async (how) => {
    const { decide, say, runs, sent, sessions } = await asked();
    await (how === "turn" ? say("Wait.", settings) : sessions.receive("chat", "Wait."));
    await expect(decide(true)).rejects.toMatchObject(REFUSED);
    await say(null, settings);
    expect(JSON.stringify(sent[1].prompt)).toContain("The tool did not run");
    expect(runs).toEqual(["a"]);
  });

  test("a lapsed approval does not answer a later call with the same id", async () => {
    const { decide, say, runs } = await asked([[call("b", "pay")], [call("b", "pay")]]);
    await say("Again.", settings);
    await expect(decide(true)).rejects.toMatchObject(REFUSED);
    expect(runs).toEqual([]);
  });

  test("a reset ends the wait", async () => {
    const { decide, say, runs } = await asked();
    await say("/new");
    await expect(decide(true)).rejects.toMatchObject(REFUSED);
    expect(runs).toEqual(["a"]);
  });

  test("a policy function decides for each call", async () => {
    const toolApproval = ({ toolCall }: { toolCall: { toolName: string } }) =>
      toolCall.toolName === "pay" ? "user-approval" : undefined;
    const { say, runs, sent } = await asked(undefined, { toolApproval });
    await say("Wait.");
    expect(runs).toEqual(["a"]);
    expect(JSON.stringify(sent[1].prompt)).toContain("The tool did not run");
  });

  test("a request that release 001c796 left pending can be answered", async () => {
    const { sessions, say, runs } = stage(stream);
    const session = sessions.open("chat");
    const input = { query: "b" };
    await session.append([
      { role: "user", content: "Pay." },
      {
        role: "assistant",
        content: [{ type: "toolCall", id: "b", name: "pay", arguments: input, awaitingApproval: true }],
      },
    ]);
    const request = { type: "tool-approval-request", approvalId: "old", toolCallId: "b" };
    await session.update({
      aiSdkApprovals: [{ request, call: { type: "tool-call", toolCallId: "b", toolName: "pay", input } }],
    });
    await say(response("old"), { toolApproval: settings.toolApproval });
    expect(runs).toEqual(["b"]);
  });

  test.each([true, false, "lapsed"])("a provider hears of the decision on its own tool: %s", async (verdict) => {
    const request = { type: "tool-approval-request", approvalId: "p", toolCallId: "m" };
    const { decide, say, sent } = await asked([[call("m", "mcp", { providerExecuted: true, dynamic: true }), request]]);
    await (verdict === "lapsed" ? say("Wait.") : decide(verdict === true));
    expect(sent[1].prompt.slice(1, 3)).toMatchObject([
      { content: [{ type: "tool-call", toolCallId: "m", providerExecuted: true }] },
      { content: [{ type: "tool-approval-response", approvalId: "p", approved: verdict === true }] },
    ]);
  });

  test("a client's result is awaited, and taken once", async () => {
    const { say, lookup, roles } = stage(stream, [[call("a")]]);
    const tools = { lookup: { ...lookup, execute: undefined } };
    const output = { type: "text", value: "Here." };
    const result = { role: "tool", content: [{ type: "tool-result", toolCallId: "a", toolName: "lookup", output }] };
    await say("Go.", { tools });
    await say(null, { tools });
    await say(result, { tools });
    await expect(say(result, { tools })).rejects.toMatchObject(REFUSED);
    expect(await roles()).toBe("user assistant toolResult assistant");
  });

  test.each([
    ["heartbeat", true],
    ["user", false],
  ] as const)("after a %s's turn, a client's result is taken: %s", async (source, isTaken) => {
    const { say, lookup, sent } = stage(stream, [[call("a")], [text("It is raining.")]]);
    const tools = { lookup: { ...lookup, execute: undefined } };
    const output = { type: "text", value: "Here." };
    const result = { role: "tool", content: [{ type: "tool-result", toolCallId: "a", toolName: "lookup", output }] };
    await say("Go.", { tools });
    await say("Anything new?", { tools }, { source });
    // The client may have run it.
    expect(JSON.stringify(sent[1].prompt)).toContain("outcome is unknown");
    if (!isTaken) return expect(say(result, { tools })).rejects.toMatchObject(REFUSED);
    await say(result, { tools });
    expect(JSON.stringify(sent[2].prompt)).toContain("Here.");
  });
});

test("with approvals, an answer to a prompt that the server cut is asked for again", async () => {
  const { say, stored } = stage(false, [[text(filler(9000))]], { contextWindow: 20_000 });
  await say("One.");
  const answer = (id: string, total: number) =>
    ({
      content: [call(id, "pay")],
      warnings: [],
      ...finish,
      usage: { ...finish.usage, inputTokens: { total } },
    }) as never;
  const model = new MockLanguageModelV4({ doGenerate: [answer("cut", 2048), answer("whole", 1500)] });
  await say("Pay.", { ...settings, model });
  expect((await stored()).at(-1)).toMatchObject({ content: [{ id: "whole", awaitingApproval: true }] });
});
