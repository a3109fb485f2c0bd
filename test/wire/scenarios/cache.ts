import { expect } from "vitest";
import { filler } from "../../support/harness.js";
import { promptOf } from "../servers/api.js";
import { ALL, CLAUDE, type Scenario, type Stage, stageFor } from "../stage.js";

const MINUTE = 60_000;

/** Each request read from the cache the whole of the one before. */
function expectWarm({ replies }: Stage): void {
  const passes = replies().map(({ answer }) => answer.passes[0]);
  expect(
    passes.slice(1).map(({ cacheRead }) => cacheRead),
    "tokens read from the cache",
  ).toEqual(passes.slice(0, -1).map(promptOf));
}

async function expectNoStoredMarks({ session }: Stage): Promise<void> {
  expect(
    JSON.stringify(await session().history()).match(/cache_control|cacheControl|cachePoint/g),
    "stored marks",
  ).toBeNull();
}

async function priceOfSlowWork(stage: Stage): Promise<number> {
  stage.lookup = () => filler(1500);
  for (let turn = 0; turn < 14; turn++) {
    stage.server.script.push({ calls: ["lookup"] });
    await stage.say(filler(400, turn));
    stage.clock.advance(7 * MINUTE);
  }
  return stage.server.calls.reduce((sum, { price }) => sum + price, 0);
}

export const cache: Scenario[] = [
  {
    name: "each request reads the one before, also after a restart",
    apis: ALL,
    streams: true,
    async play(stage) {
      stage.server.script.push({ calls: ["lookup"] });
      await stage.say(filler(2000));
      await stage.restart();
      await stage.say("More.");
      expectWarm(stage);
      await expectNoStoredMarks(stage);
    },
  },
  {
    name: "a round of more than 20 blocks keeps the cache",
    apis: CLAUDE,
    async play(stage) {
      stage.server.script.push({ calls: Array(12).fill("lookup") });
      await stage.say(filler(2000));
      expectWarm(stage);
    },
  },
  {
    name: "the host's own marks do not pile up",
    apis: CLAUDE,
    async play(stage) {
      for (let turn = 0; turn < 6; turn++) await stage.say({ text: filler(1200, turn), marked: true });
      expectWarm(stage);
      await expectNoStoredMarks(stage);
    },
  },
  {
    name: "the cache lives as long as pruning waits",
    apis: CLAUDE,
    setting: { config: { contextPruning: { mode: "cache-ttl", ttl: "1h" } } },
    async play(stage) {
      await stage.say(filler(2000));
      stage.clock.advance(50 * MINUTE);
      await stage.say("Back.");
      expectWarm(stage);
      await stage.restart({ config: { contextPruning: { mode: "cache-ttl", ttl: "5m" } } });
      await stage.say("Again.");
      expect(new Set(stage.last().parts.flatMap(({ mark }) => mark ?? []))).toEqual(new Set(["5m"]));
    },
  },
  {
    name: "economy costs no more with seven minutes between turns",
    apis: CLAUDE,
    setting: { config: { contextPruning: { mode: "economy" } } },
    async play(stage) {
      const plain = await priceOfSlowWork(stageFor(stage.route, { config: { contextPruning: { mode: "off" } } }));
      expect(await priceOfSlowWork(stage)).toBeLessThanOrEqual(plain * 1.05);
      expect(stage.server.bill().cacheRead).toBeGreaterThan(0);
    },
  },
];
