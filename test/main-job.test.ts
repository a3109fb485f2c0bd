import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runExample } from "./support/run-example.js";
import { tempDir } from "./support/temp-dir.js";

const demo = (...args: string[]) => runExample("main-job/index.ts", ...args);

test("the main job compacts, restarts, keeps its first identifier, and recalls an earlier day", async () => {
  const stdout = await demo();
  expect(stdout).toMatch(/compacted \d+ messages[\s\S]*Restart[\s\S]*compacted \d+ messages/);
  expect(stdout).toContain("80 requests, 0 refused for size, 0 invalid");
  expect(stdout).toMatch(/still in the context:\n.*INC-7731-QX/);
  expect(stdout).toMatch(/days later.*runbook is\?\n.*unasked:[\s\S]*blue binder, on shelf 4B/);
});

test("given a transcript, it replays the file and leaves it as it was", async () => {
  const path = join(tempDir(), "my chat.jsonl");
  const messages = Array.from({ length: 60 }, (_, index) => ({
    type: "message",
    message: {
      role: index % 2 ? "assistant" : "user",
      content: [{ type: "text", text: `Note ${index}. ${"and so on ".repeat(60)}` }],
    },
  }));
  const text = `\uFEFF${[{ type: "session", id: "a" }, ...messages].map((line) => JSON.stringify(line)).join("\r\n")}`;
  writeFileSync(path, text);
  const stdout = await demo(path, "--window", "4096");
  expect(stdout).toMatch(/30 requests, 0 refused for size, 0 invalid, [1-9]\d* compactions/);
  expect(readFileSync(path, "utf8")).toBe(text);
});

test("given a file that is no transcript, it says so", async () => {
  await expect(demo("README.md")).rejects.toThrow(/Nothing can be read from \S*README\.md/);
});
