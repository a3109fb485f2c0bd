import { Agent, type AgentInputItem, type InputGuardrail, Runner, RunState } from "@openai/agents";
import type { RunOptions } from "threadkeep/openai-agents";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { textIn } from "../../support/harness.js";
import { stage, toolOf } from "./stage.js";

const calls = (name: string) => toolCallAnswer(toolCall(name, {}));
const judge = async (value: unknown) => ({
  tripwireTriggered: JSON.stringify(value).includes("SECRET"),
  outputInfo: {},
});
const inputGuardrails: InputGuardrail[] = [{ name: "in", runInParallel: false, execute: ({ input }) => judge(input) }];
const redact = <T extends string | AgentInputItem[]>(items: T): T =>
  JSON.parse(JSON.stringify(items).replaceAll("SECRET", "[hidden]"));

test.each(["runner", "a runner that cannot be seen"])(
  "a message in mid-run waits for the guardrails of %s",
  async (by) => {
    const look = toolOf("look", () => sessions.receive("chat", "SECRET").then(() => "seen"));
    const { agent, sessions, chat, sent } = await stage([calls("look"), "Done."], [look]);
    const runner = new Runner({ inputGuardrails });
    const given = (options: RunOptions): RunOptions =>
      by === "runner" ? options : { ...options, callModelInputFilter: (args) => options.callModelInputFilter(args) };
    expect((await chat.turn("Look.", (options) => runner.run(agent, "Look.", given(options)))).text).toBe("Done.");
    await expect(chat.turn(null, (options) => runner.run(agent, [], given(options)))).rejects.toThrow(/guardrail/i);
    expect(JSON.stringify([sent, await sessions.open("chat").context()])).not.toContain("SECRET");
  },
);

test.each([
  ["SECRET", false],
  ["Lunch?", true],
])("%s, overheard during a pause, is judged when the run resumes", async (text, isKept) => {
  const { agent, sessions, chat, sent } = await stage([calls("pay"), "Paid."], [toolOf("pay", () => "ok", true)]);
  const runner = new Runner({ inputGuardrails });
  const saved = String((await chat.turn("Pay.", (options) => runner.run(agent, "Pay.", options))).run?.state);
  await sessions.receive("chat", text, { answer: false });
  const state = await RunState.fromString(agent, saved);
  state.approve(state.getInterruptions()[0]);
  expect((await chat.turn(state, (options) => runner.run(agent, state, options))).text).toBe("Paid.");
  expect(textIn(sent[1]).includes(text)).toBe(isKept);
});

test("a message that was stopped before its guardrail ended is judged by the next run", async () => {
  const { agent, sessions, say, sent } = await stage(["Fine."]);
  const execute = async () => sessions.abort("chat").then(() => new Promise<never>(() => {}));
  agent.inputGuardrails = [{ name: "slow", runInParallel: false, execute }];
  await expect(say("SECRET")).rejects.toMatchObject({ code: "TURN_ABORTED" });
  agent.inputGuardrails = inputGuardrails;
  await expect(say("Do that.")).rejects.toThrow(/guardrail/i);
  expect(sent).toEqual([]);
});

test("a runner's handoff filter is applied to earlier turns though it leaves the run's items", async () => {
  const { agent, model, chat, say, sent } = await stage(["Noted.", calls("transfer_to_Billing"), "Paid."]);
  agent.handoffs = [new Agent({ name: "Billing", model })];
  const runner = new Runner({ handoffInputFilter: (data) => ({ ...data, inputHistory: redact(data.inputHistory) }) });
  await say("Old SECRET");
  await chat.turn("Pay", (options) => runner.run(agent, "Pay", options));
  expect(textIn(sent[2])).toMatch(/^Old \[hidden\]\s+Noted\.\s+Pay/);
});

test("a runner's filter of model input is applied to the whole context", async () => {
  const { agent, chat, say, sent } = await stage(["Noted.", "Yes."]);
  const runner = new Runner({
    callModelInputFilter: ({ modelData }) => ({ instructions: "Be brief.", input: redact(modelData.input) }),
  });
  await say("Old SECRET");
  await chat.turn("SECRET?", (options) => runner.run(agent, "SECRET?", options));
  expect(textIn(sent[1])).toMatch(/Old \[hidden\]\s+Noted\.\s+\[hidden\]\?$/);
  expect(sent[1].system).toBe("Be brief.");
});

test("the text of a cancelled stream is not sent past a runner's output guardrail", async () => {
  const { agent, chat } = await stage(["SECRET and a good deal more"]);
  const runner = new Runner({ outputGuardrails: [{ name: "out", execute: ({ agentOutput }) => judge(agentOutput) }] });
  const send = vi.fn();
  const leave = async (options: RunOptions) => {
    const stream = await runner.run(agent, "Hi", { ...options, stream: true });
    for await (const event of stream)
      if (event.type === "raw_model_stream_event" && event.data.type === "output_text_delta") break;
    return stream;
  };
  await chat.turn("Hi", leave, { send }).catch((error) => expect(String(error)).toMatch(/guardrail/i));
  expect(send).not.toHaveBeenCalled();
});
