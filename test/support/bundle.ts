import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "tsup";
import { tempDir } from "./temp-dir.js";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Bundles a script of the tests with the library, so that a process starts quickly and needs no loader. */
export async function bundle(name: string) {
  const outDir = tempDir();
  await build({
    config: false,
    entry: { script: here(`../${name}.ts`) },
    outDir,
    format: "cjs",
    outExtension: () => ({ js: ".cjs" }),
    noExternal: [/^(?!tiktoken)/],
    external: [/^tiktoken/],
    shims: true,
    silent: true,
    esbuildOptions(options) {
      options.alias = {
        threadkeep: here("../../src/index.ts"),
        "threadkeep/sqlite": here("../../src/storage/sqlite/index.ts"),
        "threadkeep/testing": here("../../src/testing/index.ts"),
      };
    },
  });
  return join(outDir, "script.cjs");
}
