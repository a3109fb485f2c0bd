import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { build, type Plugin } from "esbuild";

/** Each names a module of `src/` that has a `.portable.ts` twin, and says by its conditions which one a runtime gets. */
const twinned: Record<string, unknown> = JSON.parse(readFileSync("package.json", "utf8")).imports;

const keepImports: Plugin = {
  name: "keep-imports",
  setup({ onResolve }) {
    onResolve({ filter: /./ }, ({ kind, path, resolveDir }) => {
      if (kind === "entry-point") return undefined;
      const name = `#${relative("src", resolve(resolveDir, path)).replaceAll(sep, "/").replace(/\.js$/, "")}`;
      return { path: name in twinned ? name : path, external: true };
    });
  },
};

/** The build for bundlers and for runtimes other than Node. It has a file for each module, so unused ones drop out. */
export async function buildModules(outdir = "dist/modules"): Promise<void> {
  const entryPoints = readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts") && !file.startsWith(`cli${sep}`))
    .map((file) => join("src", file));
  await build({
    entryPoints,
    outdir,
    bundle: true,
    format: "esm",
    platform: "neutral",
    target: "es2022",
    plugins: [keepImports],
  });
}
