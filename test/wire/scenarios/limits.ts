import { expect } from "vitest";
import { filler } from "../../support/harness.js";
import { ALL, type Scenario, type Stage } from "../stage.js";

async function plainSummary({ server, say, summarise, summaries, summaryRequests }: Stage): Promise<void> {
  server.script.push({ calls: ["lookup"] });
  for (const label of ["a", "b"]) await say(filler(500, label));
  await summarise();
  expect(summaryRequests.flatMap(({ tools = [] }) => tools)).toEqual([]);
  expect(summaries().flatMap(({ toolParameters }) => toolParameters)).toEqual([]);
}

export const limits: Scenario[] = [
  {
    name: "the default max_tokens leaves room to think",
    apis: ["anthropic"],
    setting: { thinking: "adaptive", model: { id: "anthropic/claude-opus-4-6" } },
    async play({ server, say }) {
      server.script.push({ effort: 12_000, text: "Proved." });
      expect(await say("Prove it.")).toBe("Proved.");
    },
  },
  {
    name: "a lowered max_tokens stays above the thinking budget",
    apis: ["anthropic", "bedrock"],
    setting: { thinking: 14_000, maxTokens: 16_000, model: { contextWindow: 40_000, maxOutputTokens: 16_000 } },
    async play({ say }) {
      expect(await say(filler(27_000))).toBe("Noted.");
    },
  },
  {
    name: "Haiku 5.5 is sent no thinking from another prefix",
    apis: ["anthropic"],
    setting: { thinking: "adaptive", model: { id: "anthropic/claude-haiku-5-5" } },
    async play(stage) {
      await stage.say("One.");
      await stage.say("Two.");
      expect(stage.last().parts.map(({ kind }) => kind)).toContain("thinking");
      stage.system = "Be thorough.";
      expect(await stage.say("Three.")).toBe("Noted.");
    },
  },
  {
    name: "gpt-5 goes on at 272,000 tokens, though 400,000 were declared",
    apis: ["responses"],
    setting: { realWindow: 272_000, model: { contextWindow: 400_000 } },
    async play({ say, server }) {
      for (let turn = 0; turn < 5; turn++) expect(await say(filler(70_000, turn))).toBe("Noted.");
      expect(server.refusals.length).toBeLessThanOrEqual(1);
    },
  },
  { name: "tool parameters stay off summary calls", apis: ALL, setting: { toolParameters: true }, play: plainSummary },
  {
    name: "server tools and context management stay off summary calls",
    apis: ["anthropic", "responses"],
    setting: { webSearch: true, compactAt: 150_000 },
    play: plainSummary,
  },
];
