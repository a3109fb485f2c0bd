import { expect } from "vitest";
import { filler } from "../../support/harness.js";
import { ALL, type Scenario, type Stage } from "../stage.js";

async function askAboutForgotten({ server, say, summarise, last, restart, session }: Stage): Promise<void> {
  const copies = (): number => JSON.stringify(last().parts).split("at the lighthouse").length - 1;
  await say(`My parrot Quillon turned eleven at the lighthouse.\n\n${filler(20)}`);
  for (const label of ["a", "b", "c", "d"]) await say(filler(500, label));
  await summarise();
  await say("Thanks!");
  expect(copies()).toBe(0);

  server.script.push({ calls: ["lookup"] });
  await say("How old is my parrot Quillon?");
  expect(copies()).toBe(1);
  await restart();
  await say("Where was my parrot Quillon?");
  expect(copies()).toBe(1);
  expect(JSON.stringify(await session().messages({ limit: 100 }))).not.toContain("[Recalled");
  expect(server.refusals).toEqual([]);
}

const config = { compaction: { mode: "default" } } as const;

export const recall: Scenario[] = [
  { name: "a forgotten passage comes back once", apis: ALL, setting: { config }, play: askAboutForgotten },
  {
    name: "a block comes and goes beside thinking that is bound to the prefix",
    apis: ["anthropic"],
    setting: { config, thinking: "adaptive", model: { id: "anthropic/claude-haiku-5-5" } },
    async play(stage) {
      await askAboutForgotten(stage);
      stage.clock.advance(2 * 3_600_000);
      expect(await stage.say("Thanks!")).toBe("Noted.");
      expect(JSON.stringify(stage.last().parts)).not.toContain("[Recalled");
      expect(stage.server.refusals).toEqual([]);
    },
  },
];
