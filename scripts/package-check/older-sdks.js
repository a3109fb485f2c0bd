// Installs the tarball beside SDKs that are too old for their adapters. Usage: node older-sdks.js <tarball>
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { build } from "esbuild";
import { run } from "./processes.js";

const tarball = process.argv[2];

const APPS = [
  {
    install: ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline"],
    packages: ["ai@5.0.304", "langchain@0.3.37", "@langchain/core@0.3.80", "@openai/agents@0.1.11"],
    others: ["@anthropic-ai/sdk@0.39.0", "openai@4.104.0", "pg@7.18.2", "zod@3.25.76"],
  },
  {
    // Without hoisting, a package reaches only what it declares.
    install: ["pnpm", "add", "--config.hoist=false"],
    packages: ["ai@6.0.357", "langchain@1.0.6", "@langchain/core@1.0.6", "@openai/agents@0.19.0"],
    others: ["@anthropic-ai/sdk@0.137.0", "openai@5.0.0", "pg@8.0.3", "zod@4.6.7"],
  },
];

/** For each adapter that loads its SDK: an export, the versions that it needs, and its places in `packages`. */
const ADAPTERS = [
  ["ai-sdk", "streamTurn", "ai 7.0", [0]],
  ["langchain", "threadkeepMiddleware", "langchain 1.6", [1, 2]],
  ["openai-agents", "ThreadkeepSession", "@openai/agents 0.20", [3]],
];

describe("older SDKs", { concurrency: 2 }, () => {
  for (const { install, packages, others } of APPS) {
    test(`${install[0]} installs beside ${packages.join(", ")}`, async (t) => {
      const app = mkdtempSync(join(process.cwd(), "../older-"));
      writeFileSync(join(app, "package.json"), '{ "private": true, "type": "module" }');
      await run([...install, "--ignore-scripts", tarball, ...packages, ...others], app);

      await t.test("the core and the clients' adapters work", async () => {
        copyFileSync("older-clients.js", join(app, "clients.js"));
        assert.equal(await run(["node", "clients.js"], app), "Hello.\nHello.\n");
      });

      for (const [adapter, name, needed, places] of ADAPTERS) {
        await t.test(`threadkeep/${adapter} names the versions, also from a bundle`, async () => {
          const [entry, outfile] = ["js", "cjs"].map((extension) => join(app, `${adapter}.${extension}`));
          writeFileSync(entry, `import { ${name} } from "threadkeep/${adapter}"; console.log(${name});`);
          await build({ entryPoints: [entry], outfile, bundle: true, platform: "node", logLevel: "error" });
          const found = places.map((at) => packages[at].replace(/\b@/, " ")).join(" and ");
          const error = new RegExp(`needs ${needed} or .*, but found ${found}\\.[^]*code: 'INVALID_CONFIG'`);
          for (const file of [entry, outfile]) await assert.rejects(run(["node", file]), { stderr: error });
        });
      }
    });
  }
});
