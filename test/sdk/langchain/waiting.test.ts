import { setTimeout as sleep } from "node:timers/promises";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createMiddleware, humanInTheLoopMiddleware, PIIDetectionError, piiMiddleware, tool } from "langchain";
import { createSessionManager, memoryStorage, type Session, textOf } from "threadkeep";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { textIn } from "../../support/harness.js";
import { stage } from "./stage.js";

const looksUp = (...queries: string[]) => toolCallAnswer(...queries.map((query) => toolCall("lookup", { query })));
const decide = (type: string) => new Command({ resume: { decisions: [{ type }] } });

describe.each([false, true])("with a checkpointer: %s", (checkpoints) => {
  const saver = () => (checkpoints ? new MemorySaver() : undefined);

  test("a turn without input answers what was received, and takes in what comes in mid-loop", async () => {
    const { sessions, goOn, lookup, sent } = await stage({ checkpointer: saver(), reply: [looksUp("q"), "Done."] });
    lookup.mockImplementation(() => sessions.receive("chat", "two").then(() => "seen"));
    await sessions.receive("chat", "one");
    const send = vi.fn();
    await goOn(undefined, { send });
    expect(send).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ text: "Done." }));
    expect(sent[1].messages.map(textOf)).toEqual(["one", "", "seen", "two"]);
  });

  test("it goes on after a failure without running a tool again, and replaces an answer", async () => {
    const reply = [looksUp("q"), Object.assign(new Error("Down."), { status: 503 }), "Done.", "Again."];
    const { say, goOn, lookup, sent } = await stage({ checkpointer: saver(), reply });
    await expect(say("one", { messageId: "m" })).rejects.toThrow("Down.");
    expect((await goOn()).text).toBe("Done.");
    expect(lookup).toHaveBeenCalledOnce();
    expect((await goOn(undefined, { replace: "m" })).text).toBe("Again.");
    expect(textIn(sent[3])).toBe("one");
  });
});

test("a slow tool keeps its key", async () => {
  const manager = { config: { session: { writeLock: { maxHoldMs: 30 } } } };
  const { say } = await stage({ manager, body: () => sleep(200, "late") });
  expect((await say("one")).text).toBe("Done.");
});

test("abort from another manager stops a tool, though the run was given no signal", async () => {
  const storage = memoryStorage();
  const other = createSessionManager({ storage, model: { id: "test/agent", contextWindow: 8000 }, llm: "offline" });
  let signal: AbortSignal | undefined;
  const hang = tool(
    (_input, config) => {
      signal = config.signal;
      void other.abort("chat");
      return new Promise(() => {});
    },
    { name: "lookup", description: "Hangs.", schema: z.object({}) },
  );
  const { say } = await stage({ manager: { storage }, tools: [hang] });
  await expect(say("one")).rejects.toMatchObject({ code: "TURN_ABORTED" });
  expect(signal?.aborted).toBe(true);
  await other.close();
});

test("abort stops the model's request", async () => {
  const { say, sessions, sent } = await stage({
    reply: () => sessions.abort("chat").then(() => sleep(500, "Late.")),
    middleware: [
      threadkeepMiddleware(),
      createMiddleware({
        name: "Watch",
        wrapModelCall: async (request, handler) => Promise.resolve(handler(request)).catch((error) => failed(error)),
      }),
    ],
  });
  const failed = vi.fn((error: unknown) => Promise.reject(error));
  await expect(say("one")).rejects.toMatchObject({ code: "TURN_ABORTED" });
  await vi.waitFor(() => expect(failed).toHaveBeenCalled());
  expect(sent).toHaveLength(1);
});

async function paused(reply: unknown[], throwToolErrors = false) {
  const interruptOn = { lookup: true };
  const middleware = [
    threadkeepMiddleware({ interruptOn, throwToolErrors }),
    humanInTheLoopMiddleware({ interruptOn }),
  ];
  const checkpointer = new MemorySaver();
  const staged = await stage({ checkpointer, middleware, reply: [looksUp("first"), ...reply] });
  await staged.say("one");
  const old = (await checkpointer.getTuple(staged.config(staged.session)))?.config.configurable;
  const resumeOld = (session: Session, type = "approve") =>
    staged.agent.invoke(decide(type), { configurable: { ...old, session } });
  return { ...staged, resumeOld };
}

test("a request stays open through a turn without a decision, and resumes in a turn", async () => {
  const { goOn, lookup, roles, sent } = await paused(["Done."]);
  expect((await goOn()).deliver).toBe(false);
  expect([sent.length, lookup.mock.calls.length]).toEqual([1, 0]);
  expect((await goOn(decide("approve"))).text).toBe("Done.");
  expect(lookup).toHaveBeenCalledOnce();
  expect(await roles()).toEqual(["user", "assistant", "toolResult", "assistant"]);
});

test("so does a tool's own interrupt, and the tool beside it runs once", async () => {
  const { say, goOn, lookup, sent } = await stage({
    checkpointer: new MemorySaver(),
    middleware: [threadkeepMiddleware({ interruptOn: { lookup: true } })],
    reply: [looksUp("ask", "plain"), "Done."],
    body: (query: string) => (query === "ask" ? interrupt("Which?") : "seen"),
  });
  await say("one");
  await goOn();
  expect((await goOn(new Command({ resume: "Red." }))).text).toBe("Done.");
  expect(lookup.mock.calls.filter(([query]) => query === "plain")).toHaveLength(1);
  expect(textIn(sent[1])).toContain("Red.");
});

test.each(["approve", "reject"])("a request lapses when the user writes, and a late %s is refused", async (type) => {
  const { say, session, resumeOld, lookup, sent } = await paused(["Fine."]);
  await say("Never mind.");
  expect(textIn(sent[1])).toContain("did not run");
  await expect(resumeOld(session, type)).rejects.toMatchObject({ cause: { code: "INVALID_ARGUMENT" } });
  expect([sent.length, lookup.mock.calls.length]).toEqual([2, 0]);
});

test("a late approval in a turn answers the message that overtook it", async () => {
  const { sessions, goOn, lookup, sent } = await paused(["Fine."]);
  await sessions.receive("chat", "Never mind.");
  expect((await goOn(decide("approve"))).text).toBe("Fine.");
  expect(textIn(sent[1])).toContain("did not run");
  expect(lookup).not.toHaveBeenCalled();
});

test("an old approval leaves a newer request open", async () => {
  const { sessions, say, goOn, resumeOld, lookup } = await paused([looksUp("second"), "Done."]);
  await say("The other one.");
  await sessions.turn("chat", null, (session) => resumeOld(session));
  expect(lookup).not.toHaveBeenCalled();
  expect((await goOn(decide("approve"))).text).toBe("Done.");
  expect(lookup.mock.calls).toEqual([["second"]]);
});

test("an approved tool that broke off outside a turn is not said not to have run", async () => {
  const { say, session, resume, lookup, sent } = await paused(["Sorry."], true);
  let marks: unknown[] = [];
  lookup.mockImplementation(async () => {
    // This is what a crash would leave.
    marks = (await session.status()).pendingCalls.map((call) => call.awaitingApproval);
    throw new Error("Timeout.");
  });
  await expect(resume({ decisions: [{ type: "approve" }] })).rejects.toThrow("Timeout.");
  expect(marks).toEqual([false]);
  await say("Well?");
  expect(textIn(sent[1])).toContain("outcome is unknown");
});

test("a sub-agent is not told that the call which started it was interrupted", async () => {
  const { sessions, agent, config, say, lookup, sent } = await stage({ reply: [looksUp("q"), "42", "Done."] });
  lookup.mockImplementation(async () => {
    const target = { subagent: true, parent: "chat" } as const;
    return (await sessions.turn(target, "Sub", (session) => agent.invoke({ messages: "Sub" }, config(session)))).text;
  });
  expect((await say("Outer")).text).toBe("Done.");
  expect(textIn(sent[1])).toContain("Outer");
  expect(textIn(sent[1])).not.toMatch(/interrupted|did not run/);
});

test.each(["Write to a@example.com", "Tell me."])("a block that the host catches still retracts: %s", async (text) => {
  const middleware = [threadkeepMiddleware(), piiMiddleware("email", { strategy: "block", applyToOutput: true })];
  const { sessions, session, agent, config } = await stage({ middleware, reply: ["b@example.com"] });
  const send = vi.fn();
  const work = (session: Session) =>
    expect(agent.invoke({ messages: text }, config(session))).rejects.toThrow(PIIDetectionError);
  await sessions.turn("chat", text, work, { send });
  expect(send).not.toHaveBeenCalled();
  expect(await sessions.list({ waiting: true })).toEqual([]);
  expect(textIn(await session.context())).not.toContain("example");
});
