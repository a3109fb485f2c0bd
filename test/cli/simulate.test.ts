import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { textAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { SHAPES, workload } from "../economy/workloads.js";
import { filler } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { cli, snapshot } from "./support.js";

function transcript(steps: number, pauses = 0) {
  let timestamp = 0;
  const lines = workload({ ...SHAPES["many small calls"], callsPerTurn: [3, 3], steps, pauses }, 1)
    .flatMap(({ input, rest }) => [input, ...rest])
    .map((message) => {
      timestamp = message.timestamp ?? timestamp;
      return JSON.stringify({ type: "message", timestamp: new Date(timestamp), message });
    });
  const dir = tempDir();
  const path = join(dir, "session.jsonl");
  writeFileSync(path, `\uFEFF${['{"type":"session","id":"s"}', ...lines].join("\r\n")}\r\n\r\n`);
  return { dir, path };
}

test("simulate compares the three modes and changes no file", async () => {
  const { dir, path } = transcript(12);
  const before = snapshot(dir);
  const { code, stdout } = await cli(["simulate", path]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^12 requests.*Peak context\noff .*\ncache-ttl .*\neconomy .*cannot show/s);
  expect(snapshot(dir)).toEqual(before);
});

test("a warm conversation writes each token once, and the file's pauses make it write them again", async () => {
  const off = async (pauses: number) =>
    (await cli(["simulate", transcript(12, pauses).path, "--json"])).json().policies[0];
  const warm = await off(0);
  expect(warm.cacheWrite).toBe(warm.peakContext);
  expect(warm.cost).toBe(Math.round(warm.cacheRead * 0.1 + warm.cacheWrite * 1.25));
  expect((await off(1)).cacheWrite).toBeGreaterThan(warm.cacheWrite * 1.5);
});

test("summaries are charged, and so is the memory flush if asked for", async () => {
  const { path } = transcript(60);
  const off = async (...flags: string[]) =>
    (await cli(["simulate", path, "--json", "--window", "8000", ...flags])).json().policies[0];
  const plain = await off();
  expect(plain.compactions).toBeGreaterThan(0);
  expect(plain.peakContext).toBeLessThan(8000);
  expect(plain.summaryCost).toBeGreaterThan(plain.compactions * 300 * 5);
  expect((await off("--memory-flush")).summaryCost).toBeGreaterThan(plain.summaryCost);
});

test.each([
  ["anthropic/claude-sonnet-4-5-20250929", 0.1, 2, 60],
  ["anthropic/claude-opus-5-5", 0.05, 2, 60],
  ["anthropic/claude-3-5-sonnet-20241022", 0.1, 2, 60],
  ["openai/gpt-4o", 0.5, 1, 10],
  ["openai/gpt-4.1-mini", 0.25, 1, 10],
  ["openai/gpt-5.6", 0.1, 1.25, 30],
  ["google/gemini-2.5-pro", 0.1, 1, 5],
])("%s reads at %d and writes at %d, for %d minutes", async (model, cacheRead, cacheWrite, minutes) => {
  const report = (await cli(["simulate", transcript(1).path, "--json", "--model", model])).json();
  expect(report).toMatchObject({ prices: { cacheRead, cacheWrite }, cacheLifeMs: minutes * 60_000 });
});

test("a missing file, or one without a conversation, is named", async () => {
  const path = join(tempDir(), "none.jsonl");
  const refused = { code: 1, stderr: expect.stringMatching(/INVALID_ARGUMENT.*none\.jsonl/) };
  expect(await cli(["simulate", path])).toMatchObject(refused);
  writeFileSync(path, "hello\n");
  expect(await cli(["simulate", path])).toMatchObject(refused);
});

/** The last answer uses a name from 12 rounds before, one from 10, and one that is new. */
function withOldName() {
  const said: Record<number, string> = { 0: "oldName", 2: "nearName", 12: "oldName nearName newName" };
  const messages = Array.from({ length: 13 }, (_, round) => [
    { role: "user", content: filler(900) },
    textAnswer(said[round] ?? "OK."),
  ]).flat();
  const lines = messages.map((message) => JSON.stringify({ type: "message", timestamp: new Date(0), message }));
  const dir = tempDir();
  const file = (name: string, text: string) => {
    writeFileSync(join(dir, name), text);
    return join(dir, name);
  };
  return { file, path: file("session.jsonl", ['{"type":"session","id":"s"}', ...lines].join("\n")) };
}

test("old names are those last seen over ten rounds before", async () => {
  const { path } = withOldName();
  expect((await cli(["simulate", path, "--json"])).json().policies[0]).toMatchObject({
    oldNames: 1,
    oldNamesInView: 1,
  });
  expect((await cli(["simulate", path])).stdout).toMatch(/Old names.*\noff .* 100% /);
});

test("a plugin is replayed beside the default, and billed", async () => {
  const { path, file } = withOldName();
  const plugin = file("mine.mjs", 'export default { id: "mine", summarize: () => "We spoke of oldName." };');
  const [usual, mine] = (await cli(["simulate", path, "--json", "--window", "6000", "--plugin", plugin])).json()
    .policies;
  expect(usual).toMatchObject({ policy: "off", oldNames: 1, oldNamesInView: 0 });
  expect(mine).toMatchObject({ policy: "off", plugin: "mine", oldNames: 1, oldNamesInView: 1 });
  expect(mine.summaryCost).toBeGreaterThan(mine.compactions * 900);
  const unused = await cli(["simulate", path, "--plugin", plugin]);
  expect(unused.stdout).toContain("economy + mine");
  expect(unused.stderr).toContain("Nothing was compacted");
});

test("a plugin that fails is reported, and a module that is none is refused", async () => {
  const { path, file } = withOldName();
  const run = (plugin: string) => cli(["simulate", path, "--window", "6000", "--plugin", plugin]);
  const failing = file("failing.mjs", 'export default { id: "mine", summarize() { throw new Error("No key."); } };');
  expect((await run(failing)).stderr).toMatch(/"mine" failed.*No key/);
  for (const plugin of [file("other.mjs", "export const a = 1;"), `${path}.mjs`])
    expect(await run(plugin)).toMatchObject({ code: 1, stderr: expect.stringMatching(/INVALID_ARGUMENT.*\.mjs/) });
});
