import { expect } from "vitest";
import { clientRoutes } from "../routes/clients.js";
import type { Reply } from "../servers/providers.js";
import { ALL, type Scenario, type Stage } from "../stage.js";

const THINKING = { thinking: 2000, maxTokens: 8000 };

const comesBack =
  (reply: Reply) =>
  async ({ server, say, replies, last, route, restart }: Stage) => {
    server.script.push({ ...reply, calls: ["lookup", "lookup"] }, { ...reply, calls: ["lookup"] });
    expect(await say("Look it up.")).toBe("Noted.");
    const isPlain = route.api === "deepseek" || route.api === "kimi";
    for (const {
      answer: { thought },
    } of replies().slice(0, 2))
      expect(last().sent).toContain(isPlain ? `"reasoning_content":"${thought?.text}"` : thought?.signature);
    await restart();
    expect(await say("Thanks.")).toBe("Noted.");
  };

export const reasoning: Scenario[] = [
  {
    name: "its state comes back in a tool loop",
    apis: ALL.filter((api) => api !== "openai"),
    setting: THINKING,
    streams: true,
    play: comesBack({}),
  },
  { name: "empty reasoning comes back", apis: ["deepseek"], streams: true, play: comesBack({ thought: "" }) },
  {
    name: "redacted reasoning comes back",
    apis: ["anthropic", "bedrock"],
    setting: THINKING,
    streams: true,
    play: comesBack({ redacted: true }),
  },
  {
    name: "another model's calls and thinking are made acceptable",
    apis: ALL,
    setting: THINKING,
    async play(stage) {
      const other = stage.route.api === "anthropic" ? "responses" : "anthropic";
      await stage.restart(
        THINKING,
        clientRoutes.find(({ api }) => api === other),
      );
      stage.server.script.push({ calls: ["lookup"] });
      await stage.say("Look it up.");
      await stage.restart();
      expect(await stage.say("And now?")).toBe("Noted.");
      expect(stage.last().sent).toContain("Found.");
      expect(stage.last().sent).not.toContain(stage.replies()[0].answer.thought?.signature);
    },
  },
  {
    name: "no request depends on OpenAI still holding an item",
    apis: ["responses"],
    streams: true,
    async play({ server, say, last }) {
      server.script.push({ calls: ["lookup"] }, { text: "Your code is 4711." });
      await say("What is my code?");
      server.heldItems.clear();
      expect(await say("Two months later.")).toBe("Noted.");
      expect(server.refusals).toEqual([]);
      expect(last().sent).toContain("4711");
    },
  },
];
