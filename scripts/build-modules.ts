import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { build, type Plugin } from "esbuild";
import ts from "typescript";
import { checkedImports, KEEP_ATTRIBUTES } from "./checked-imports.js";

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

/** A bundler keeps an unused schema or cache, and the package behind it, unless it is told that making it has no effect. */
const pureConstants: Plugin = {
  name: "pure-constants",
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      let contents = readFileSync(path, "utf8");
      const file = ts.createSourceFile(path, contents, ts.ScriptTarget.Latest);
      const values = file.statements
        .filter(ts.isVariableStatement)
        .flatMap(({ declarationList }) => declarationList.declarations.flatMap(({ initializer }) => initializer ?? []));
      for (const { pos, end } of values.filter(hasCall).reverse())
        contents = `${contents.slice(0, pos)} /* @__PURE__ */ (() => (${contents.slice(pos, end)}))()${contents.slice(end)}`;
      return { contents, loader: "ts" };
    });
  },
};

function hasCall(node: ts.Node): boolean {
  return ts.isCallOrNewExpression(node) || (!ts.isFunctionLike(node) && Boolean(node.forEachChild(hasCall)));
}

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
    supported: KEEP_ATTRIBUTES,
    plugins: [keepImports, checkedImports, pureConstants],
  });
}
