import { defineConfig } from "tsup";
import { licences } from "./scripts/licences.js";

const adapters = ["ai-sdk", "anthropic", "langchain", "openai", "openai-agents"];
const library = {
  index: "src/index.ts",
  postgres: "src/storage/postgres/index.ts",
  testing: "src/testing/index.ts",
  ...Object.fromEntries(adapters.map((name) => [name, `src/adapters/${name}/index.ts`])),
};

export default defineConfig({
  entry: { ...library, cli: "src/cli/bin.ts" },
  format: "esm",
  target: "node20",
  dts: { entry: library },
  clean: true,
  // Development dependencies are bundled. Loading json5, lru-cache, p-queue and zod file by file takes 50 ms longer.
  plugins: [licences],
});
