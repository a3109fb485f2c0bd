import { setTimeout as sleep } from "node:timers/promises";
import { type InputGuardrail, run, tool, ToolGuardrailFunctionOutputFactory as Verdict } from "@openai/agents";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { textIn } from "../../support/harness.js";
import { stage, toolOf } from "./stage.js";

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
    expect(textIn(staged.sent.at(-1) as never)).toMatch(/Hello[\s\S]*Overheard[\s\S]*Next/);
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
  const { agent, say, goOn } = await stage(["SECRET"]);
  agent.outputGuardrails = [{ name: "out", execute: () => Promise.reject(new Error("Down.")) }];
  const send = vi.fn();
  await expect(say("Tell me.", { send })).rejects.toThrow("Down.");
  await goOn({ send });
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
