import { expect, test } from "vitest";
import { runExample } from "./support/run-example.js";

test("the compaction plugin writes the summary", async () => {
  expect(await runExample("compaction-plugin.ts")).toMatch(/^- Book a table for two\.\n- Move it to Friday\./);
});

test("the in-memory test of an agent passes", async () => {
  expect(await runExample("agent-in-memory.ts")).toContain("stayed in its window");
});
