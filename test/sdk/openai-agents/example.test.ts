import { scriptedLlm } from "threadkeep/testing";
import { expect, test } from "vitest";
import { textIn } from "../../support/harness.js";
import { llamaLauncher, startLlama } from "../../support/llama.js";
import { runExample } from "../../support/run-example.js";
import { chatProtocol } from "../support/chat-protocol.js";
import { wireServer } from "../support/wire-server.js";

test("the example carries the conversation from turn to turn", async () => {
  const llm = scriptedLlm(() => "Noted.");
  const { baseURL } = await wireServer(chatProtocol, llm);
  const output = await runExample("openai-agents.ts", baseURL, "8000");
  expect(output.match(/^\w+(?=:)/gm)).toEqual(["reply", "reply", "reply", "command"]);
  expect(textIn(llm.requests[2])).toContain("ORD-4100");
});

test.skipIf(!llamaLauncher)("the example runs against llama.cpp", async () => {
  const output = await runExample("openai-agents.ts", await startLlama(4096), "4096");
  // The untrained model sometimes stops before its first word.
  expect(output.match(/^\w+(?=:)/gm)?.join()).toMatch(/^((reply|empty),){3}command$/);
});
