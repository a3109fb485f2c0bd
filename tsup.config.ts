import { defineConfig, type Options } from "tsup";
import { buildModules } from "./scripts/build-modules.js";
import { checkedImports, KEEP_ATTRIBUTES } from "./scripts/checked-imports.js";
import { licences } from "./scripts/licences.js";
import { asciiOnly, wholeCore } from "./scripts/quick-import.js";

const adapters = ["ai-sdk", "anthropic", "langchain", "openai", "openai-agents"];
const entry = {
  import: "src/import/index.ts",
  index: "src/index.ts",
  postgres: "src/storage/postgres/index.ts",
  sqlite: "src/storage/sqlite/index.ts",
  testing: "src/testing/index.ts",
  ...Object.fromEntries(adapters.map((name) => [name, `src/adapters/${name}/index.ts`])),
};

const common: Options = { format: "esm", target: "node20", removeNodeProtocol: false, plugins: [licences] };

export const library: Options = {
  ...common,
  entry,
  dts: true,
  clean: ["!cli/**"],
  plugins: [licences, asciiOnly],
  esbuildPlugins: [wholeCore, checkedImports],
  esbuildOptions: (options) => Object.assign(options, { supported: KEEP_ATTRIBUTES }),
};

/** Built apart, since it loads each command on demand, and that would split the library into dozens of files. */
export const cli: Options = { ...common, entry: { bin: "src/cli/bin.ts" }, outDir: "dist/cli", clean: true };

export default defineConfig([{ ...library, onSuccess: () => buildModules() }, cli]);
