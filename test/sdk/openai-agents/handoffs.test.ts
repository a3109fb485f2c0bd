import { Agent, type HandoffInputData, handoff, Runner } from "@openai/agents";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { stage, toolOf } from "./stage.js";

const transfer = toolCallAnswer(toolCall("transfer_to_Billing", {}));
const hide = (data: HandoffInputData): HandoffInputData => ({ ...data, inputHistory: [] });
const refused = { code: "INVALID_ARGUMENT", message: expect.stringMatching(/inputFilter/i) };

test("a handoff's inputFilter is refused before anything is sent, however deep it is", async () => {
  const { agent, model, say, sent } = await stage(["Hi."]);
  const filtered = handoff(new Agent({ name: "Outsider", model }), { inputFilter: hide });
  agent.handoffs = [new Agent({ name: "Billing", model, handoffs: [agent, filtered] })];
  await expect(say("SECRET")).rejects.toMatchObject(refused);
  expect(sent).toEqual([]);
});

test.each([hide, (data: HandoffInputData) => ({ ...data, newItems: [] })])(
  "a runner's filter is refused before the next agent is called: %#",
  async (handoffInputFilter) => {
    const { agent, model, chat, sent } = await stage([transfer, "Hi."]);
    agent.handoffs = [new Agent({ name: "Billing", model })];
    const runner = new Runner({ handoffInputFilter });
    await expect(chat.turn("SECRET", (options) => runner.run(agent, "SECRET", options))).rejects.toMatchObject(refused);
    expect(sent).toHaveLength(1);
  },
);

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
