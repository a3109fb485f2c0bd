import { AsyncLocalStorage } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { runInNewContext } from "node:vm";
import { type BuildOptions, build } from "esbuild";
import * as threadkeep from "threadkeep";
import { afterAll, beforeAll, expect, test } from "vitest";
import { buildModules } from "../../scripts/build-modules.js";
import { tempDir } from "../support/temp-dir.js";
import { chat } from "./chat.js";

const { exports, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const app = mkdtempSync(join(tmpdir(), "threadkeep-"));

beforeAll(async () => {
  const installed = join(app, "node_modules/threadkeep");
  await buildModules(join(installed, "dist/modules"));
  copyFileSync("package.json", join(installed, "package.json"));
  copyFileSync("test/runtimes/chat.ts", join(app, "chat.ts"));
});
afterAll(() => rmSync(app, { recursive: true }));

async function bundled(contents: string, options: BuildOptions = {}) {
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: app },
    nodePaths: [resolve("node_modules")],
    external: ["node:*", ...Object.keys(peerDependencies)],
    format: "esm",
    minify: true,
    ...options,
    bundle: true,
    write: false,
    metafile: true,
  });
  return { code: outputFiles[0].text, output: Object.values(metafile.outputs)[0] };
}

/** Loads `chat.ts` among the web's globals alone. Like workerd, it refuses timers, signals and randomness while loading. */
async function onTheWeb() {
  const { code } = await bundled('export * from "./chat.ts"', { platform: "browser", format: "cjs" });
  let isLoaded = false;
  const later =
    (call) =>
    (...given) => {
      if (!isLoaded) throw new Error("Not allowed while a module loads");
      return call(...given);
    };
  const module = { exports: {} };
  runInNewContext(code, {
    ...{ AbortSignal, Blob, DOMException, TextDecoder, TextEncoder, URL, atob, btoa, console },
    ...{ clearInterval, clearTimeout, performance, queueMicrotask, structuredClone, module },
    AbortController: new Proxy(AbortController, { construct: later(Reflect.construct) }),
    setTimeout: later((...given) => Number(setTimeout(...given))),
    setInterval: later((...given) => Number(setInterval(...given))),
    crypto: {
      randomUUID: later(() => crypto.randomUUID()),
      getRandomValues: later((bytes) => crypto.getRandomValues(bytes)),
    },
    require: (name) => ({ "node:async_hooks": { AsyncLocalStorage } })[name],
  });
  isLoaded = true;
  return module.exports;
}

const NEED_NODE = ["./import", "./testing", "./package.json"];

test.each(Object.keys(exports).filter((path) => !NEED_NODE.includes(path)))(
  "a browser bundle of %s has no Node module but async_hooks, and no Node global",
  async (path) => {
    const globals = ["Buffer", "process", "setImmediate", "clearImmediate", "global", "__dirname"];
    const { code, output } = await bundled(`export * from "threadkeep${path.slice(1)}"`, {
      platform: "browser",
      // These two look for `process` before they use it.
      external: ["node:*", ...Object.keys(peerDependencies), "lru-cache", "pathe"],
      define: Object.fromEntries(globals.map((name) => [name, `NODE_GLOBAL_${name}`])),
    });
    expect(output.imports.map(({ path }) => path).filter((path) => /^node:(?!async_hooks$)/.test(path))).toEqual([]);
    expect(code.match(/NODE_GLOBAL_\w+|\.unref\(\)/g)).toBeNull();
  },
);

test.each(["browser", "node"])("a %s bundle has every name of the root", async (platform) => {
  const { output } = await bundled('export * from "threadkeep"', { platform });
  expect(output.exports.toSorted()).toEqual(Object.keys(threadkeep).toSorted());
});

test("a conversation goes the same way with only the web's globals", async () => {
  const onNode = await chat();
  expect(onNode).toMatchObject({ compactions: 1, found: true, left: 0 });
  expect(await (await onTheWeb()).chat()).toEqual(onNode);
});

test("what needs a disk is refused at once where there is none", async () => {
  expect(await (await onTheWeb()).refusals()).toEqual(
    ["dir", "workspace", "loadConfig", "dir"].map((name) =>
      expect.stringMatching(`^INVALID_CONFIG: ${name} needs Node`),
    ),
  );
});

test.each([
  ["esm", "mjs"],
  ["cjs", "cjs"],
])("an %s bundle for Node runs alone, in memory and on disk", async (format, extension) => {
  const main = `import { chat } from "./chat.ts"; import { fileStorage } from "threadkeep";
    Promise.all([chat(), chat(fileStorage({ dir: "sessions" }))]).then((all) => console.log(JSON.stringify(all)));`;
  const cwd = tempDir();
  writeFileSync(join(cwd, `main.${extension}`), (await bundled(main, { platform: "node", format })).code);
  const printed = execFileSync(process.execPath, [`main.${extension}`], { cwd, encoding: "utf8", env: {} });
  const expected = await chat();
  expect(JSON.parse(printed)).toEqual([expected, expected]);
});

test.each([
  "findCut",
  "pairSafeBoundaries",
  "parseSessionKey",
  "emptyLedger",
  "textOf",
  "silenceFilter",
  "hygieneRulesFor",
  "logTags",
])("%s alone bundles to a few kB", async (name) => {
  for (const platform of ["browser", "node"])
    expect((await bundled(`export { ${name} } from "threadkeep"`, { platform })).code.length).toBeLessThan(5000);
});

test.each([
  "classifyProviderError",
  "sessionKeyFor",
  "updateLedger",
  "silenceFilter",
  "rowTags",
  "cleanUpImages",
  "withScanningQueries",
])("%s brings no package", async (name) => {
  const { output } = await bundled(`export { ${name} } from "threadkeep"`);
  const used = Object.keys(output.inputs).filter((path) => output.inputs[path].bytesInOutput > 0);
  expect(used.filter((path) => !path.includes("threadkeep/dist/"))).toEqual([]);
});
