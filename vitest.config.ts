import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(`./src/${path}`, import.meta.url));

export default defineConfig({
  // Tests import the package by its public names, as users do.
  resolve: {
    alias: [
      { find: /^threadkeep$/, replacement: source("index.ts") },
      { find: /^threadkeep\/import$/, replacement: source("import/index.ts") },
      { find: /^threadkeep\/(postgres|sqlite)$/, replacement: source("storage/$1/index.ts") },
      { find: /^threadkeep\/testing$/, replacement: source("testing/index.ts") },
      { find: /^threadkeep\/(.+)$/, replacement: source("adapters/$1/index.ts") },
    ],
  },
  test: { include: ["test/**/*.test.ts"], testTimeout: 120_000, hookTimeout: 120_000, maxWorkers: "100%" },
});
