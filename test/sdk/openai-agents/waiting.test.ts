import { setTimeout as sleep } from "node:timers/promises";
import { Agent, RunState, run, tool } from "@openai/agents";
import { memoryStorage, textOf } from "threadkeep";
import { ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { textIn } from "../../support/harness.js";
import { manager, stage, toolOf } from "./stage.js";

const calls = (name: string) => toolCallAnswer(toolCall(name, {}));

test("a turn without input answers what was received, and takes in what comes in mid-loop", async () => {
  const look = toolOf("look", () => sessions.receive("chat", "Three").then(() => "seen"));
  const { sessions, goOn, sent } = await stage([calls("look"), "Done."], [look]);
  for (const text of ["One", "Two"]) await sessions.receive("chat", text);
  const send = vi.fn();
  await goOn({ send });
  expect(send).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ text: "Done." }));
  expect(textIn(sent[1])).toMatch(/^One\s+Two\s+seen\s+Three$/);
  expect(await goOn()).toMatchObject({ kind: "idle", run: undefined });
});

test("it goes on after a failure without running a tool again, and replaces an answer", async () => {
  const look = vi.fn(() => "seen");
  const { chat, agent, goOn, sent } = await stage([calls("look"), "Done.", "Again."], [toolOf("look", look)]);
  const failing = chat.turn("Look.", (options) => run(agent, "Look.", { ...options, maxTurns: 1 }), { messageId: "m" });
  await expect(failing).rejects.toThrow();
  expect((await goOn()).text).toBe("Done.");
  expect(look).toHaveBeenCalledOnce();
  expect((await goOn({ replace: "m" })).text).toBe("Again.");
  expect(sent[2].messages.map(textOf)).toEqual(["Look."]);
});

test("a slow tool keeps its key", async () => {
  const config = { session: { writeLock: { maxHoldMs: 30 } } };
  const { say } = await stage([calls("slow"), "Done."], [toolOf("slow", () => sleep(200, "late"))], { config });
  expect((await say("Go.")).text).toBe("Done.");
});

test("abort from another manager stops a tool, which is not said not to have run", async () => {
  const storage = memoryStorage();
  let signal: AbortSignal | undefined;
  const hang = tool({
    name: "hang",
    description: "Hangs.",
    parameters: z.object({}),
    needsApproval: async () => false,
    execute(_input, _context, details) {
      signal = details?.signal;
      void manager({ storage }).abort("chat");
      return new Promise(() => {});
    },
  });
  const { say, sent } = await stage([calls("hang"), "Back."], [hang], { storage });
  await expect(say("Go.")).rejects.toMatchObject({ code: "TURN_ABORTED" });
  expect(signal?.aborted).toBe(true);
  await say("Again.");
  expect(textIn(sent[1])).toContain("outcome is unknown");
});

test("abort keeps the text that was streamed", async () => {
  const sessions = manager();
  const model = threadkeepModel({
    getResponse: () => Promise.reject(new Error("Only streams.")),
    async *getStreamedResponse({ signal }) {
      yield { type: "output_text_delta", delta: "Half" };
      await sleep(10_000, undefined, { signal });
    },
  });
  const turn = new ThreadkeepSession(sessions, "chat").turn("Hi", async (options) => {
    const result = await run(new Agent({ name: "Clerk", model }), "Hi", { ...options, stream: true });
    for await (const _ of result.toTextStream()) void sessions.abort("chat");
    return result;
  });
  await expect(turn).rejects.toMatchObject({ code: "TURN_ABORTED" });
  expect((await sessions.open("chat").messages()).map(({ message }) => textOf(message))).toEqual(["Hi", "Half"]);
});

test("a tool that ran in a cancelled stream is not said not to have run", async () => {
  const cancel = new AbortController();
  const hang = () => {
    cancel.abort();
    return sleep(50).then(() => Promise.reject(cancel.signal.reason));
  };
  const { chat, agent, say, sent } = await stage([calls("pay"), "Back."], [toolOf("pay", hang, async () => false)]);
  await chat.turn("Pay.", (options) => run(agent, "Pay.", { ...options, stream: true, signal: cancel.signal }));
  await say("Well?");
  expect(textIn(sent[1])).not.toContain("did not run");
});

async function paused(...script: Array<string | ReturnType<typeof calls>>) {
  const pay = vi.fn(() => "paid");
  const staged = await stage([calls("pay"), ...script], [toolOf("pay", pay, true)]);
  const saved = String((await staged.say("Pay.")).run?.state);
  const approve = async () => {
    const state = await RunState.fromString(staged.agent, saved);
    state.approve(state.getInterruptions()[0]);
    return staged.chat.turn(state, (options) => run(staged.agent, state, options));
  };
  return { ...staged, pay, approve };
}

test("a turn without input or decision leaves a request open", async () => {
  const { goOn, approve, pay, roles } = await paused("Done.");
  expect((await goOn()).kind).toBe("idle");
  expect((await approve()).text).toBe("Done.");
  expect(pay).toHaveBeenCalledOnce();
  expect(await roles()).toEqual(["user", "assistant", "toolResult", "assistant"]);
});

test("a request lapses when the user writes", async () => {
  const { sessions, goOn, approve, pay, sent } = await paused("Fine.");
  await sessions.receive("chat", "Never mind.");
  await expect(approve()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect(await sessions.list({ waiting: true })).toHaveLength(1);
  await goOn();
  expect(textIn(sent[1])).toContain("did not run");
  expect((await approve()).kind).toBe("duplicate");
  expect(pay).not.toHaveBeenCalled();
});

test("an old approval leaves a newer request as it is", async () => {
  const { sessions, say, approve, pay } = await paused(calls("pay"));
  await say("Pay the other one.");
  await expect(approve()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect(pay).not.toHaveBeenCalled();
  expect((await sessions.open("chat").status()).pendingCalls).toMatchObject([{ awaitingApproval: true }]);
  expect(await sessions.list({ waiting: true })).toEqual([]);
});

test("a sub-agent is not told that the call which started it was interrupted", async () => {
  const delegate = toolOf("delegate", async () => {
    const child = new ThreadkeepSession(sessions, { subagent: true, parent: "chat" });
    return (await child.turn("Sub", (options) => run(agent, "Sub", options))).text;
  });
  const { sessions, agent, say, sent } = await stage([calls("delegate"), "42", "Done."], [delegate]);
  expect((await say("Outer")).text).toBe("Done.");
  expect(textIn(sent[1])).toContain("Outer");
  expect(textIn(sent[1])).not.toMatch(/interrupted|did not run/);
});
