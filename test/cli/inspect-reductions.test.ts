import { createSessionManager, fileStorage, toolCallsOf } from "threadkeep";
import { strictProvider, toolCall, toolCallAnswer } from "threadkeep/testing";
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

test("inspect shows what the provider cleared and compacted", async () => {
  const { session } = harness({ storage: fileStorage({ dir: tempDir() }) });
  const usage = (prompt: number) => ({ input: prompt, output: 5, cacheRead: 0, cacheWrite: 0, prompt });
  const context_management = { applied_edits: [{ cleared_tool_uses: 2, cleared_input_tokens: 700 }] };
  await session.append([
    { role: "user", content: filler(5000) },
    { role: "assistant", content: "Yes.", usage: usage(5000), ...{ context_management } },
    { role: "user", content: "More" },
    { role: "assistant", content: [{ type: "compaction", content: "The gist" }], usage: usage(40) },
  ]);
  const { transcript = "" } = await session.status();
  const { reductions, context }: Report = JSON.parse((await cli(["inspect", transcript, "--json"])).stdout);
  expect(reductions).toMatchObject([
    { kind: "edit", reason: "provider", tokensBefore: 5700, tokensAfter: 5000, changes: [{ op: "clear", count: 2 }] },
    { kind: "compaction", reason: "provider", tokensBefore: 5000, tokensAfter: 40, excerpt: "The gist" },
  ]);
  expect(context.tokens).toBeLessThan(100);
});

test("clearing lowers the size, and not below the provider's count, when many small messages remain", async () => {
  const contextWindow = 128_000;
  let page = 0;
  const reply = () => (++page > 300 ? "Done." : toolCallAnswer(toolCall("read", { page })));
  const llm = strictProvider({ contextWindow, reply });
  const sessions = createSessionManager({
    dir: tempDir(),
    model: { id: "example/model", contextWindow },
    llm: "offline",
    config: { contextPruning: { mode: "economy" } },
  });
  await sessions.turn("report", "Read the report.", async (session) => {
    for (;;) {
      const [call] = toolCallsOf(await session.step(llm));
      if (!call) return;
      await session.append({ role: "toolResult", toolCallId: call.id, content: "Sales rose again. ".repeat(60) });
    }
  });
  const { transcript = "" } = await sessions.open("report").status();
  await sessions.close();
  const { reductions, requests }: Report = JSON.parse((await cli(["inspect", transcript, "--json"])).stdout);
  const edits = reductions.filter(({ reason }) => reason === "economy");
  expect(edits.length).toBeGreaterThan(5);
  for (const { tokensBefore, tokensAfter, afterRequest } of edits) {
    expect(tokensAfter).toBeLessThan(Number(tokensBefore));
    expect(tokensAfter).toBeGreaterThanOrEqual(Number(requests[afterRequest]?.prompt));
  }
});
