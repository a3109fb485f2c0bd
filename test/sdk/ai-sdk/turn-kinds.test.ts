import { setTimeout as sleep } from "node:timers/promises";
import type { TurnResult } from "threadkeep";
import { generateTurn } from "threadkeep/ai-sdk";
import { describe, expect, expectTypeOf, test } from "vitest";
import { call, stage, text } from "./stage.js";

describe.each([false, true])("streaming: %s", (stream) => {
  test("a turn without input answers what was received, and is then idle", async () => {
    const { sessions, say, sent, roles } = stage(stream);
    await sessions.receive("chat", "One.");
    await sessions.receive("chat", "Two.");
    expect((await say(null)).text).toBe("Done.");
    expect(await say(null)).toMatchObject({ text: "", turn: { kind: "idle" } });
    expect(sent).toHaveLength(1);
    expect(await roles()).toBe("user user assistant");
  });

  test("a turn without input goes on after a failure, and runs no tool again", async () => {
    const { say, runs } = stage(stream, [[call("a")], new Error("Down.")]);
    await expect(say("Go.")).rejects.toThrow("Down.");
    expect((await say(null)).text).toBe("Done.");
    expect(runs).toEqual(["a"]);
  });

  test("replace gives a fresh answer without input, and an edit with it", async () => {
    const { say, sent } = stage(stream);
    await say("One.", {}, { messageId: "1" });
    await say(null, {}, { replace: "1" });
    await say("Two.", {}, { replace: "1" });
    expect(sent.map(({ prompt }) => prompt)).toMatchObject(
      ["One.", "One.", "Two."].map((words) => [{ content: [text(words)] }]),
    );
  });

  test("an answer that send did not take is sent by the next turn, and is not in its text", async () => {
    const { say, sent } = stage(stream);
    await expect(say("Go.", {}, { send: () => Promise.reject(new Error("Offline.")) })).rejects.toThrow("Offline.");
    const delivered: string[] = [];
    expect((await say(null, {}, { send: (result: TurnResult) => delivered.push(result.text) })).text).toBe("");
    expect(delivered).toEqual(["Done."]);
    expect(sent).toHaveLength(1);
  });

  test("a message received during a tool reaches the next step", async () => {
    const { say, sent, lookup, other } = stage(stream, [[call("a")]]);
    await say("Go.", { tools: { lookup: { ...lookup, execute: () => other.receive("chat", "In blue.") } } });
    expect(sent[1].prompt.at(-1)).toMatchObject({ role: "user", content: [text("In blue.")] });
  });

  test("a slow tool keeps its key past maxHoldMs", async () => {
    const { say, lookup, roles } = stage(stream, [[call("a")]], {}, { session: { writeLock: { maxHoldMs: 50 } } });
    let next: Promise<unknown> | undefined;
    const execute = () => {
      next = sleep(1).then(() => say("How is it going?"));
      return sleep(400, "Found.");
    };
    await say("Go.", { tools: { lookup: { ...lookup, execute } } });
    await next;
    expect(await roles()).toBe("user assistant toolResult assistant user assistant");
  });

  test("abort from another manager stops a tool", async () => {
    const { say, lookup, other, sent, errors } = stage(stream, [[call("a")]]);
    let signal: AbortSignal | undefined;
    let aborting: Promise<boolean> | undefined;
    const execute = (_: unknown, { abortSignal }: { abortSignal: AbortSignal }) => {
      signal = abortSignal;
      aborting = other.abort("chat");
      return new Promise(() => {});
    };
    await expect(say("Go.", { tools: { lookup: { ...lookup, execute } } })).rejects.toMatchObject({
      code: "TURN_ABORTED",
    });
    expect([signal?.aborted, await aborting, sent.length, errors]).toEqual([true, true, 1, []]);
  });

  test.each(["onStepEnd", "onFinish", "send"])("a signal that aborts in %s comes too late", async (when) => {
    const controller = new AbortController();
    const hook = { [when]: () => (when === "send" ? void setTimeout(() => controller.abort()) : controller.abort()) };
    const { say } = stage(stream);
    const result = await say("Go.", { ...hook, abortSignal: controller.signal }, { send: hook.send });
    expect(result).toMatchObject({ text: "Done.", turn: { kind: "reply", deliver: true } });
  });

  test("a sub-agent is not told that the call which started it was interrupted", async () => {
    const { say, sent, lookup, sessions, agent } = stage(stream, [[call("a")]]);
    const execute = async () => {
      const target = { subagent: "helper", parent: "chat" };
      return (await generateTurn(sessions, target, { model: agent.model, prompt: "Look." })).text;
    };
    await say("Go.", { tools: { lookup: { ...lookup, execute } } });
    expect(sent).toHaveLength(3);
    expect(JSON.stringify(sent[1].prompt)).toContain("Go.");
    expect(JSON.stringify(sent[1].prompt)).not.toContain("interrupted");
  });
});

test("the types of tools are inferred without a prompt too", async () => {
  const { sessions, agent } = stage(false);
  const { staticToolCalls } = await generateTurn(sessions, "chat", { model: agent.model, tools: agent.tools });
  expectTypeOf(staticToolCalls.map(({ input }) => input)).toEqualTypeOf<Array<{ query: string }>>();
});
