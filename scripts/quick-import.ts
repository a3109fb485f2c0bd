import { relative, resolve } from "node:path";
import type { Options } from "tsup";

type Plugin = NonNullable<Options["plugins"]>[number];
type EsbuildPlugin = NonNullable<Options["esbuildPlugins"]>[number];

const CORE = resolve("src/index.ts");

/**
 * esbuild makes a file for each set of entry points that share code, and each `import()` is an entry point. If every
 * part that loads on demand also imports the core, they all share the whole of it, and it stays in a few files.
 */
export const wholeCore: EsbuildPlugin = {
  name: "whole-core",
  setup(build) {
    build.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import"
        ? { path: relative(".", resolve(resolveDir, path.replace(/\.js$/, ".ts"))), namespace: "on-demand" }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: "on-demand" }, ({ path }) => ({
      contents: `import ${JSON.stringify(CORE)}; export * from ${JSON.stringify(resolve(path))};`,
      resolveDir: ".",
    }));
  },
};

/** One character beyond Latin-1 makes V8 hold a whole file at twice the size. esbuild leaves those in patterns. */
export const asciiOnly: Plugin = {
  name: "ascii-only",
  renderChunk: (code) => ({
    code: code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  }),
};
