import { Agent, type HandoffInputData, handoff, Runner } from "@openai/agents";
import { removeAllTools } from "@openai/agents-core/extensions";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { textIn } from "../../support/harness.js";
import { stage, toolOf } from "./stage.js";

const transfer = toolCallAnswer(toolCall("transfer_to_Billing", {}));
const hide = (data: HandoffInputData): HandoffInputData => ({ ...data, inputHistory: [] });

test.each(["handoff", "runner"])("an agent gets only what the filter of the %s leaves", async (owner) => {
  const { agent, model, chat, say, sent } = await stage(["Noted.", transfer, "Paid.", "Yes."]);
  const billing = new Agent({ name: "Billing", model });
  agent.handoffs = [owner === "handoff" ? handoff(billing, { inputFilter: hide }) : billing];
  const runner = new Runner(owner === "runner" ? { handoffInputFilter: hide } : {});
  await say("Old SECRET");
  expect((await chat.turn("SECRET", (options) => runner.run(agent, "SECRET", options))).text).toBe("Paid.");
  expect(JSON.stringify(sent[2])).not.toContain("SECRET");
  await say("Done?");
  expect(textIn(sent[3])).toMatch(/Old SECRET.*Paid/s);
});

test("a filter is applied to earlier turns too", async () => {
  const script = [toolCallAnswer(toolCall("look", {})), "Noted.", transfer, "Paid."];
  const { agent, model, say, sent, roles } = await stage(script, [toolOf("look", () => "SECRET")]);
  agent.handoffs = [handoff(new Agent({ name: "Billing", model }), { inputFilter: removeAllTools })];
  await say("Look");
  await say("Pay");
  expect(textIn(sent[3])).toMatch(/^Look\s+Noted.\s+Pay$/);
  expect((await roles()).slice(-3)).toEqual(["assistant", "toolResult", "assistant"]);
});

test("a filter still holds after an approval", async () => {
  const { agent, model, chat, say, sent } = await stage([transfer, toolCallAnswer(toolCall("pay", {})), "Paid."]);
  const billing = new Agent({ name: "Billing", model, tools: [toolOf("pay", () => "ok", true)] });
  agent.handoffs = [handoff(billing, { inputFilter: hide })];
  const { state } = (await say("SECRET")).run;
  for (const request of state.getInterruptions()) state.approve(request);
  expect((await chat.turn(state, (options) => new Runner().run(agent, state, options))).text).toBe("Paid.");
  expect(JSON.stringify(sent[2])).not.toContain("SECRET");
});

test.each([false, true])("a handoff without a filter goes on after tools and talk (streamed: %s)", async (stream) => {
  const talk = { ...transfer, content: [{ type: "text", text: "One moment." }, ...transfer.content] };
  const script = [toolCallAnswer(toolCall("look", {})), talk, "Paid."];
  const { agent, model, chat, sessions } = await stage(script, [toolOf("look", () => "Seen.")]);
  agent.handoffs = [handoff(new Agent({ name: "Billing", model }))];
  await sessions.receive("chat", "Hello");
  const runner = new Runner();
  const result = await chat.turn("Pay", async (options) =>
    stream ? runner.run(agent, "Pay", { ...options, stream }) : runner.run(agent, "Pay", { ...options, stream }),
  );
  expect(result.text).toBe("Paid.");
});
