import { run } from "@openai/agents";
import { threadkeepModel, threadkeepProvider } from "threadkeep/openai-agents";
import { expect, test } from "vitest";
import { stage } from "./stage.js";

test.each([false, true])("a row's override reaches only a model of that name (streamed: %s)", async (stream) => {
  const { agent, bare, model, chat, sessions, say, sent } = await stage(() => "Hi.");
  await say("Hello");
  await sessions.open("chat").update({ providerOverride: "ollama", modelOverride: "qwen3:8b" });
  const ask = () =>
    chat.turn("Private", async (options) =>
      stream ? run(agent, "Private", { ...options, stream }) : run(agent, "Private", { ...options, stream }),
    );
  await expect(ask()).rejects.toMatchObject({ code: "INVALID_CONFIG", message: expect.stringContaining("{ name }") });
  agent.model = threadkeepModel(bare, { name: "agent" });
  await expect(ask()).rejects.toMatchObject({ code: "INVALID_CONFIG" });
  expect(sent).toHaveLength(1);

  agent.model = threadkeepModel(model, { name: "qwen3:8b" });
  expect((await ask()).text).toBe("Hi.");
  agent.model = await threadkeepProvider({ getModel: () => bare }).getModel("qwen3:8b");
  expect((await ask()).text).toBe("Hi.");
});
