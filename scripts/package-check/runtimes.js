// Runs the scenario in each bundler and runtime, from the installed package, and compares it with plain Node.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { describe, test } from "node:test";
import { build } from "esbuild";
import { build as vite } from "vite";
import { run, serve } from "./processes.js";

const [expected, onDisk] = JSON.parse(await run(["node", "main.js"]));
const check = (results) => assert.deepEqual(results, [expected, expected]);
const checkRun = async (command, cwd) => check(JSON.parse(await run(command, cwd)));

/** A folder from which no node_modules can be reached. */
const apart = () => mkdtempSync(join(process.cwd(), "../bundle-"));
/** This dependency of `ai` fails in any ESM bundle for Node. The usual cure, a global `require`, would hide our own faults. */
const alias = { "@vercel/oidc": "./node_modules/@vercel/oidc/dist/index-browser.js" };
const FOR_BROWSERS = { bundle: true, format: "esm", platform: "browser" };

describe("two turns and a compaction", { concurrency: 2 }, () => {
  test("Node", (t) => {
    t.diagnostic(JSON.stringify(expected));
    assert.deepEqual(onDisk, expected);
    // The last turn is sent the summary, recalled quotes and its question.
    assert.deepEqual(expected.replies, ["1", "3", "3"]);
    assert.ok(expected.compacted && expected.tokensAfter < expected.tokensBefore);
  });

  test("Next.js", async (t) => {
    await run(["next", "build"]);
    const post = await serve(t, ["next", "start", "-H", "127.0.0.1", "-p", "0"], /127\.0\.0\.1:(\d+)/);
    check(await post("/chat"));
  });

  for (const [format, file] of Object.entries({ esm: "main.mjs", cjs: "main.cjs" })) {
    test(`esbuild, ${format}`, async () => {
      const folder = apart();
      await build({
        entryPoints: ["main.js"],
        bundle: true,
        platform: "node",
        format,
        alias,
        outfile: join(folder, file),
      });
      await checkRun(["node", file], folder);
    });
  }

  test("Vite", async () => {
    await vite({ logLevel: "warn", build: { ssr: "main.js" } });
    await checkRun(["node", "dist/main.js"]);
  });

  test("Vite, with the packages in the bundle", async () => {
    const outDir = apart();
    const rolldownOptions = { output: { entryFileNames: "[name].mjs", chunkFileNames: "[name]-[hash].mjs" } };
    await vite({ logLevel: "error", ssr: { noExternal: true }, build: { ssr: "main.js", outDir, rolldownOptions } });
    await checkRun(["node", "main.mjs"], outDir);
  });

  test("Bun", () => checkRun(["bun", "main.js"]));

  test("Deno", () => checkRun(["deno", "run", "--allow-all", "main.js"]));

  test("workerd", async (t) => {
    const wranglers = { conditions: ["workerd", "worker"], external: ["node:async_hooks", "cloudflare:workers"] };
    await build({ ...FOR_BROWSERS, ...wranglers, entryPoints: ["worker.js"], outdir: "out" });
    const post = await serve(t, ["workerd", "serve", "workerd.capnp", "--control-fd=1"], /"port":(\d+)/);
    for (const store of ["memory", "sql"]) {
      check([await post(`/${store}/first`), await post(`/${store}/second`)]);
      check(await Promise.all([post(`/${store}/third`), post(`/${store}/fourth`)]));
    }
  });
});

test("a bundle for the browser platform needs no Node module but async_hooks", async () => {
  const subpaths = ["", "/ai-sdk", "/anthropic", "/openai", "/sqlite"];
  const contents = subpaths.map((path, at) => `export * as entry${at} from "threadkeep${path}";`).join("\n");
  const stdin = { contents, resolveDir: "." };
  const { metafile } = await build({
    ...FOR_BROWSERS,
    stdin,
    external: ["node:*", "ai"],
    write: false,
    metafile: true,
  });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports.map(({ path }) => path));
  assert.deepEqual([...new Set(imports.filter(isBuiltin))], ["node:async_hooks"]);
});
