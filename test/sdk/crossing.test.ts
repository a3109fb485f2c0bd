import { generateTurn } from "threadkeep/ai-sdk";
import { toLangchainMessage } from "threadkeep/langchain";
import { expect, test } from "vitest";
import { harness } from "../support/harness.js";

test("LangChain is not given the fields that other adapters keep on a block", () => {
  const foreign = { openaiAgents: { id: "a" }, providerOptions: { openai: {} }, signatureAt: "x" };
  const { content } = toLangchainMessage({
    role: "user",
    content: [
      { type: "text", text: "One", ...foreign },
      { type: "text", text: "Two" },
    ],
  });
  expect(content).toEqual([
    { type: "text", text: "One" },
    { type: "text", text: "Two" },
  ]);
});

test.each(["experimental_steering", "experimental_toolCallers"])(
  "the AI SDK's %s is refused before anything is stored",
  async (option) => {
    const { sessions } = harness();
    const turn = generateTurn(sessions, "chat", { model: "none", prompt: "Hello", [option]: {} });
    await expect(turn).rejects.toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringContaining(option) });
    expect(await sessions.list()).toEqual([]);
  },
);
