import { defineConfig } from "tsup";

export default defineConfig({
  entry: {
    index: "src/index.ts",
    openai: "src/adapters/openai/index.ts",
    postgres: "src/storage/postgres/index.ts",
    testing: "src/testing/index.ts",
  },
  format: "esm",
  target: "node20",
  dts: true,
  clean: true,
});
