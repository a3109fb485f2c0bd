import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as ai from "ai";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { checkedImports } from "../../scripts/checked-imports.js";
import { tempDir } from "../support/temp-dir.js";

/** What the built adapter prints to stderr when it loads beside an `ai` of this version and with these exports. */
async function loadBeside(version: string, names: string[]) {
  const folder = join(tempDir(), "ai");
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), JSON.stringify({ version }));
  writeFileSync(join(folder, "index.js"), names.map((name) => `export function ${name}() {}`).join("\n"));
  const outfile = join(folder, "bundle.cjs");
  await build({
    entryPoints: ["src/adapters/ai-sdk/index.ts"],
    bundle: true,
    platform: "node",
    alias: { ai: folder },
    plugins: [checkedImports],
    logLevel: "error",
    outfile,
  });
  return spawnSync(process.execPath, [outfile], { encoding: "utf8" }).stderr;
}

const ALL = Object.keys(ai);

test.each(["7.0.0", "7.12.3-beta.1"])("ai %s is served", async (version) => {
  expect(await loadBeside(version, ALL)).toBe("");
});

test.each([
  ["4.3.19", ["generateText"]],
  ["6.0.1", ALL],
  ["8.0.0", ALL],
])("ai %s is refused with a code and both versions", async (version, names) => {
  const printed = await loadBeside(version, names);
  expect(printed).toContain(`needs ai 7.0 or a later 7.x, but found ai ${version}. Run: npm install ai@7`);
  expect(printed).toContain("code: 'INVALID_CONFIG'");
});

test("a version in range that lacks an export is refused too", async () => {
  const names = ALL.filter((name) => name !== "streamText");
  expect(await loadBeside("7.9.0", names)).toContain("found ai 7.9.0, without streamText.");
});
