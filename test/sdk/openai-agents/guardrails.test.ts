import { cpSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type InputGuardrail, Runner, run, tool, ToolGuardrailFunctionOutputFactory as Verdict } from "@openai/agents";
import { type RunOptions, ThreadkeepSession } from "threadkeep/openai-agents";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { textIn } from "../../support/harness.js";
import { tempDir } from "../../support/temp-dir.js";
import { manager, stage, toolOf } from "./stage.js";

const judge = async (value: unknown) => {
  await sleep(80);
  return { tripwireTriggered: JSON.stringify(value).includes("SECRET"), outputInfo: {} };
};
const onInput = (runInParallel: boolean): InputGuardrail => ({
  name: "in",
  runInParallel,
  execute: ({ input }) => judge(input),
});
const onOutput = { name: "out", execute: ({ agentOutput }: { agentOutput: unknown }) => judge(agentOutput) };

describe.each([false, true])("streamed: %s", (stream) => {
  async function expectBlocked(
    { chat, agent, sessions, goOn }: Awaited<ReturnType<typeof stage>>,
    text: string | null,
  ) {
    const send = vi.fn();
    const turn = chat.turn(
      text,
      async (options) =>
        stream ? run(agent, text ?? [], { ...options, stream }) : run(agent, text ?? [], { ...options, stream }),
      { send },
    );
    await expect(turn).rejects.toThrow(/guardrail/i);
    expect(await sessions.list({ waiting: true })).toEqual([]);
    expect((await goOn({ send })).kind).toBe("idle");
    expect(send).not.toHaveBeenCalled();
    const session = sessions.open("chat");
    expect(await session.search("SECRET")).toEqual([]);
    expect(JSON.stringify([await session.context(), await session.messages()])).not.toContain("SECRET");
  }

  test.each([
    [false, "turn"],
    [true, "turn"],
    [false, "receive"],
    [true, "receive"],
  ])("blocked input is retracted (parallel: %s, by %s)", async (parallel, by) => {
    const staged = await stage((request) => (textIn(request).includes("SECRET") ? "You said SECRET" : "NO_REPLY"));
    staged.agent.inputGuardrails = [onInput(parallel)];
    await staged.say("Hello");
    await staged.sessions.receive("chat", "Overheard", { answer: false });
    if (by === "receive") await staged.sessions.receive("chat", "SECRET");
    await expectBlocked(staged, by === "turn" ? "SECRET" : null);
    await staged.say("Next");
    expect(textIn(staged.sent.at(-1) as never)).toMatch(/^Hello\s+NO_REPLY\s+(\(continue\)\s+)?Next$/);
  });

  test.each(["SECRET", toolCallAnswer(toolCall("look", {}))])("blocked output is retracted: %#", async (answer) => {
    const staged = await stage([answer], [toolOf("look", () => "SECRET")]);
    staged.agent.toolUseBehavior = "stop_on_first_tool";
    staged.agent.outputGuardrails = [onOutput];
    await expectBlocked(staged, "Tell me.");
  });

  test.each(["inputGuardrails", "outputGuardrails"])("a call that trips a tool's %s is retracted", async (side) => {
    const look = tool({
      name: "look",
      description: "Looks.",
      parameters: z.object({ query: z.string() }),
      execute: ({ query }) => query,
      [side]: [{ name: "guard", run: async () => Verdict.throwException() }],
    });
    const staged = await stage([toolCallAnswer(toolCall("look", { query: "SECRET" })), "Hi."], [look]);
    await expectBlocked(staged, "Look.");
    expect((await staged.say("Next")).text).toBe("Hi.");
  });
});

test("a tool's output that a guardrail replaces is never stored", async () => {
  const look = tool({
    name: "look",
    description: "Looks.",
    parameters: z.object({}),
    execute: () => "SECRET",
    outputGuardrails: [{ name: "guard", run: async () => Verdict.rejectContent("Withheld.") }],
  });
  const { say, stored } = await stage([toolCallAnswer(toolCall("look", {})), "Done."], [look]);
  await say("Look.");
  expect(JSON.stringify(await stored())).toMatch(/^(?!.*SECRET).*Withheld/);
});

test("an answer that a failing guardrail could not judge is not sent", async () => {
  const { agent, say, goOn } = await stage(["SECRET", "Fine."]);
  agent.outputGuardrails = [{ name: "out", execute: () => Promise.reject(new Error("Down.")) }];
  const send = vi.fn();
  await expect(say("Tell me.", { send })).rejects.toThrow("Down.");
  agent.outputGuardrails = [onOutput];
  await goOn({ send });
  expect(send.mock.calls.map(([{ text }]) => text)).toEqual(["Fine."]);
});

test.each([
  ["agent", null],
  ["agent", "Tell me."],
  ["runner", null],
])("a crash in the %s's output guardrail sends nothing unchecked (next input: %s)", async (owner, text) => {
  const [dir, copy] = [tempDir(), tempDir()];
  const { agent, chat, sent } = await stage(["SECRET", "Fine."], [], { dir });
  // What is on disk at this moment is what a crash would leave.
  const execute = async () => {
    await sleep(50);
    cpSync(dir, copy, { recursive: true, filter: (path) => !/\.lock\b/.test(path) });
    return { tripwireTriggered: true, outputInfo: {} };
  };
  const outputGuardrails = [{ name: "out", execute }];
  if (owner === "agent") agent.outputGuardrails = outputGuardrails;
  const runner = new Runner(owner === "runner" ? { outputGuardrails } : {});
  const send = vi.fn();
  const first = chat.turn("Tell me.", (options) => runner.run(agent, "Tell me.", options), { send, messageId: "m" });
  await expect(first).rejects.toThrow(/guardrail/i);

  agent.outputGuardrails = [onOutput];
  const sessions = manager({ dir: copy });
  await new ThreadkeepSession(sessions, "chat").turn(text, (options) => run(agent, text ?? [], options), {
    send,
    messageId: text ? "m" : undefined,
  });
  expect(send.mock.calls.map(([result]) => result.text)).toEqual(["Fine."]);
  expect(textIn(sent[1])).toContain("Tell me.");
  expect(textIn(sent[1])).not.toContain("SECRET");
  expect(await sessions.list({ waiting: true })).toEqual([]);
});

test("an answer that has passed is sent though the callback then throws", async () => {
  const { agent, chat, goOn, sent } = await stage(["Fine."]);
  agent.outputGuardrails = [onOutput];
  const send = vi.fn();
  const turn = chat.turn("Hi", (options) => run(agent, "Hi", options).then(() => Promise.reject(new Error("Late."))), {
    send,
  });
  await expect(turn).rejects.toThrow("Late.");
  await goOn({ send });
  expect([send.mock.calls.map(([{ text }]) => text), sent.length]).toEqual([["Fine."], 1]);
});

test("the text of a cancelled stream is not sent unchecked", async () => {
  const { agent, chat } = await stage(["SECRET and a good deal more"]);
  agent.outputGuardrails = [onOutput];
  const send = vi.fn();
  const leave = async (options: RunOptions) => {
    const stream = await run(agent, "Hi", { ...options, stream: true });
    for await (const event of stream)
      if (event.type === "raw_model_stream_event" && event.data.type === "output_text_delta") break;
    return stream;
  };
  await chat.turn("Hi", leave, { send }).catch((error) => expect(String(error)).toMatch(/guardrail/i));
  expect(send).not.toHaveBeenCalled();
});

test("popItem after a block takes nothing else, and brings nothing back", async () => {
  const { agent, say, chat } = await stage(() => "Hi.");
  agent.inputGuardrails = [onInput(true)];
  await say("Hello");
  await expect(say("SECRET")).rejects.toThrow();
  await chat.popItem();
  expect(JSON.stringify(await chat.getItems())).toMatch(/^(?!.*SECRET).*Hello.*Hi\./);
});

test.each([true, false])("a message that comes in mid-run waits for the guardrails (answer: %s)", async (answer) => {
  const look = toolOf("look", () => sessions.receive("chat", "SECRET", { answer }).then(() => "seen"));
  const { agent, sessions, say, sent } = await stage([toolCallAnswer(toolCall("look", {})), "Done."], [look]);
  agent.inputGuardrails = [onInput(false)];
  expect((await say("Look.")).text).toBe("Done.");
  await expect(say("Well?")).rejects.toThrow(/guardrail/i);
  expect(JSON.stringify(sent)).not.toContain("SECRET");
});
