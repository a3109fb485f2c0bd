import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { createSessionManager, loadConfig, memoryStorage } from "threadkeep";
import { expect, onTestFinished, test, vi } from "vitest";

/** Writes the files, and gives the path of `main`. */
function folderWith(main: string, files: Record<string, string> = {}): string {
  const root = mkdtempSync(join(tmpdir(), "threadkeep-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, text] of Object.entries({ main, ...files })) {
    mkdirSync(dirname(join(root, "config", name)), { recursive: true });
    writeFileSync(join(root, "config", name), text);
  }
  return join(root, "config", "main");
}

const chainOf = (levels: number) =>
  Object.fromEntries(
    Array.from({ length: levels }, (_, at) => [
      at + 1,
      at + 1 < levels ? `{$include:"${at + 2}"}` : "{contextTokens:9000}",
    ]),
  );

test("includes merge in order, under their siblings, each relative to its own file", async () => {
  const path = folderWith(
    '{ agents: { $include: "parts/agents" }, session: { $include: ["a", "b"], mainKey: "own" } }',
    {
      "parts/agents": '{ defaults: { $include: "./defaults" } }',
      "parts/defaults": "\uFEFF{ contextTokens: 50000 } // a comment\r\n",
      a: '{ mainKey: "a", resetTriggers: ["/a"], reset: { mode: "idle", idleMinutes: 1 } }',
      b: '{ resetTriggers: ["/b"], reset: { idleMinutes: 2 } }',
    },
  );
  expect(await loadConfig(pathToFileURL(path))).toEqual({
    contextTokens: 50_000,
    session: { mainKey: "own", resetTriggers: ["/a", "/b"], reset: { mode: "idle", idleMinutes: 2 } },
  });
  expect(await loadConfig(folderWith('{$include:"1"}', chainOf(10)))).toEqual({ contextTokens: 9000 });
});

test.each([
  ['{$include:"a"}', { a: '{$include:"main"}' }, /"a".*"main".*cycle/],
  ['{$include:"1"}', chainOf(11), /10 deep/],
  ['{$include:"gone"}', {}, /"gone".*no such file/],
  ['{$include:"a"}', { a: "{,}" }, /"a".*1:2/],
  ["{$include:3}", {}, /a path or a list/],
  ['{$include:"a",contextTokens:9000}', { a: "[]" }, /must hold an object/],
  ['{$include:"../a"}', { "../a": "{}" }, /outside/],
  ['{$include:"a"}', { a: '{contextTokens:"many"}' }, /contextTokens/],
])("%s is refused with its cause (%#)", async (main, files, cause) => {
  const error = { code: "INVALID_CONFIG", message: expect.stringMatching(cause) };
  await expect(loadConfig(folderWith(main, files))).rejects.toMatchObject(error);
});

test("a link may lead out of the folder only to a listed one", async () => {
  const path = folderWith('{$include:"link"}', { "../shared/a": "{contextTokens:9000}" });
  const shared = join(path, "../../shared");
  symlinkSync(join(shared, "a"), join(path, "../link"));
  await expect(loadConfig(path)).rejects.toThrow("outside");
  vi.stubEnv("OPENCLAW_INCLUDE_ROOTS", shared);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await loadConfig(path)).toEqual({ contextTokens: 9000 });
});

test.each([{ agents: { $include: "a" } }, { compaction: { $include: "a" } }])("%j needs a file", (config) => {
  const options = { storage: memoryStorage(), model: { id: "a/b", contextWindow: 8000 }, llm: "offline" as const };
  expect(() => createSessionManager({ ...options, config: config as never })).toThrow("loadConfig");
});
