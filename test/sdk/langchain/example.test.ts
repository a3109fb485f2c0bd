import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { textIn } from "../../support/harness.js";
import { llamaLauncher, startLlama } from "../../support/llama.js";
import { tempDir } from "../../support/temp-dir.js";
import { chatProtocol } from "../support/chat-protocol.js";
import { wireServer } from "../support/wire-server.js";

async function runExample(baseURL: string, window: number, dir: string, lines: string[]) {
  const args = ["--import", "tsx", "examples/langchain.ts", baseURL, String(window), dir];
  const running = promisify(execFile)(process.execPath, args, { env: { PATH: process.env.PATH } });
  running.child.stdin?.end(lines.join("\n"));
  return (await running).stdout;
}

test("the example calls its tool, remembers, and answers a command", async () => {
  const llm = scriptedLlm(({ messages }) => (messages.length === 1 ? toolCallAnswer(toolCall("clock", {})) : "Noted."));
  const { baseURL } = await wireServer(chatProtocol, llm);
  const output = await runExample(baseURL, 8000, tempDir(), ["What time is it?", "Thanks.", "/status"]);
  expect(output).toMatch(/^Noted\.\nNoted\.\nSession: /);
  expect(textIn(llm.requests[2])).toMatch(/What time[\s\S]*\dT\d\d:[\s\S]*Thanks/);
});

test.skipIf(!llamaLauncher)("the example outlasts the window of a real llama.cpp server", async () => {
  const lines = Array.from({ length: 6 }, (_, day) => `Day ${day}. ${"The sun was up and we went out. ".repeat(45)}`);
  const output = await runExample(await startLlama(2048), 2048, tempDir(), [...lines, "/status"]);
  expect(output).toMatch(/Compactions: [1-9]/);
});
