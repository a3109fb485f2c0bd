import { defineConfig } from "tsup";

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
});
