import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "tsup";
import { tempDir } from "../support/temp-dir.js";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Bundles the victim with the library, so that a process starts quickly and needs no loader. */
export async function bundleVictim() {
  const outDir = tempDir();
  await build({
    config: false,
    entry: { victim: here("./victim.ts") },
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
        "threadkeep/testing": here("../../src/testing/index.ts"),
      };
    },
  });
  return join(outDir, "victim.cjs");
}
