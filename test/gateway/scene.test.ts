import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runExample } from "../support/run-example.js";

test("in the scene, the bot says each thing once and to the right chat", async () => {
  const lines = (await runExample("gateway/index.ts")).split("\n").map((line) => line.trim());
  expect(lines.filter((line) => /^(bot |\()/.test(line))).toEqual([
    "bot to cook: Added milk, eggs, flour.",
    "bot to trip: Guide is.",
    "(searching for a table on Friday)",
    "(searching for a table on Saturday)",
    "bot to guide: Found a table on Saturday.",
    "(searching for every train)",
    "(the search is stopped)",
    "bot to guide: No, you stopped me.",
    "(the acknowledgement is lost, so the message will come again)",
    "bot to cook: Added salt.",
    "(Error: the channel is down)",
    "bot to cook: I will.",
    "(the bot restarts before it has answered)",
    "bot to guide: Added maps.",
    "bot to cook: Reminder: water the plants.",
  ]);
});

test("the glue is under 40 lines, with its imports, comments and blank lines", () => {
  expect(readFileSync("examples/gateway/gateway.ts", "utf8").trimEnd().split("\n").length).toBeLessThan(40);
});
