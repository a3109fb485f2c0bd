import { fileStorage } from "threadkeep";
import { expect, test } from "vitest";
import type { Report } from "../../src/cli/inspect/report.js";
import { exchanges, filler, harness, toolRound } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { cli } from "./support.js";

test("inspect gives the sizes and reasons that the manager went by", async () => {
  const { session, say, eventsNamed } = harness({ storage: fileStorage({ dir: tempDir() }) });
  await say("Hello");
  await session.append(toolRound(filler(50_000)));
  await say("What did it say?");
  await session.append(exchanges(14, 250));
  await say("And now?");
  const { transcript = "" } = await session.status();
  const { reductions }: Report = JSON.parse((await cli(["inspect", transcript, "--json"])).stdout);
  const [{ tokensBefore, tokensAfter }] = eventsNamed("fit");
  expect(tokensBefore).toBeGreaterThan(50_000);
  expect(reductions[0]).toMatchObject({ reason: "shorten", tokensBefore, tokensAfter });
  expect(reductions.at(-1)).toMatchObject({ kind: "compaction", reason: "precheck" });
});
