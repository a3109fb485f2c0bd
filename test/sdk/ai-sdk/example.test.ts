import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { createSessionManager } from "threadkeep";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { llamaLauncher, startLlama } from "../../support/llama.js";
import { tempDir } from "../../support/temp-dir.js";
import { chatProtocol } from "../support/chat-protocol.js";
import { wireServer } from "../support/wire-server.js";

async function runExample(baseURL: string) {
  const dir = tempDir();
  const args = ["--import", "tsx", "examples/ai-sdk.ts", baseURL, "4096", dir];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  const sessions = createSessionManager({ dir, model: { id: "local/agent", contextWindow: 4096 }, llm: "offline" });
  const messages = (await sessions.open("chat").history()).flatMap((entry) =>
    entry.type === "message" ? entry.message : [],
  );
  await sessions.close();
  return { stdout, messages };
}

test("the example runs against a Chat Completions server", async () => {
  const answers = ["Noted.", toolCallAnswer(toolCall("orderStatus", { order: "ORD-4100" })), "It left today."];
  const { baseURL } = await wireServer(
    chatProtocol,
    scriptedLlm(() => answers.shift() ?? ""),
  );
  const { stdout, messages } = await runExample(baseURL);
  expect(stdout).toMatch(/Noted\.\nIt left today\.\n\(reply\)[\s\S]*local\/agent[\s\S]*\(command\)/);
  expect(messages.map(({ role }) => role).join(" ")).toBe("user assistant user assistant toolResult assistant");
});

test.skipIf(!llamaLauncher)("the example runs against llama.cpp", async () => {
  const { stdout, messages } = await runExample(await startLlama(4096));
  expect(stdout).toContain("(command)");
  const sizes = messages.flatMap((message) => (message.role === "assistant" ? (message.usage?.totalTokens ?? 0) : []));
  expect(sizes.length).toBeGreaterThanOrEqual(2);
  expect(Math.min(...sizes)).toBeGreaterThan(0);
});
