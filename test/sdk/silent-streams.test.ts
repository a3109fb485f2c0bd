import { run } from "@openai/agents";
import { expect, test } from "vitest";
import { stage as aiStage, call, text } from "./ai-sdk/stage.js";
import { stage as agentsStage } from "./openai-agents/stage.js";

test.each([
  ["user", ["NO_REPLY"], ""],
  ["user", ["Checked.", "NO_REPLY"], "Checked."],
  ["user", ["It is (", "no_reply", ")"], "It is (no_reply)"],
  ["cron", ["NO_REPLY", "private notes"], ""],
  ["heartbeat", ["HEARTBEAT_OK"], ""],
] as const)("the AI SDK streams, in a %s turn, of the blocks %j", async (source, blocks, shown) => {
  const { say, stored, errors } = aiStage(true, [blocks.map(text)]);
  expect((await say("News?", {}, { source })).text).toBe(shown);
  expect((await stored())[1]).toMatchObject({ content: blocks.map(text) });
  expect(errors).toEqual([]);
});

test("the AI SDK gets held text before the call that follows it", async () => {
  const { say } = aiStage(true, [[text("Looking (now)"), call("a")]]);
  const { content } = await say("Look.", { stopWhen: () => true });
  expect(content).toMatchObject([{ text: "Looking (now)" }, { type: "tool-call" }, { type: "tool-result" }]);
});

test.each([
  ["user", "The answer is no", "The answer is no"],
  ["user", "NO_REPLY", ""],
  ["heartbeat", "HEARTBEAT_OK (read the private inbox)", ""],
] as const)("the Agents SDK streams, in a %s turn, of %j", async (source, reply, expected) => {
  const { agent, chat } = await agentsStage([reply]);
  let shown = "";
  await chat.turn(
    "News?",
    async (options) => {
      const stream = await run(agent, "News?", { ...options, stream: true });
      for await (const piece of stream.toTextStream()) shown += piece;
      return stream;
    },
    { source },
  );
  expect(shown).toBe(expected);
});
