import { describe, expect, test } from "vitest";
import { type RecordedTurn, readTurns } from "../../src/cli/simulate/replay.js";
import { type Setting, simulate } from "../../src/cli/simulate/simulate.js";
import { cheapCount, filler } from "../support/harness.js";
import { sharedFile } from "../support/shared-data.js";
import { SHAPES, type Shape, workload } from "./workloads.js";

const model = { id: "anthropic/claude-sonnet-4-5", contextWindow: 200_000 };
const generated = { tokenCounter: cheapCount, step: { system: filler(2000) } };

async function compare(name: string, turns: RecordedTurn[], setting: Partial<Setting>) {
  const bills: number[][] = [[], []];
  const off = await simulate(turns, "off", { model, ...setting, onReply: (cost) => bills[0].push(cost) });
  const economy = await simulate(turns, "economy", { model, ...setting, onReply: (cost) => bills[1].push(cost) });
  const ratio = off.cost / economy.cost;
  // The conversation could have ended after any reply.
  const worst = Math.max(...bills[1].map((cost, at) => cost / bills[0][at]));
  console.log(
    `${name}: ${ratio.toFixed(2)}×, at worst ${worst.toFixed(3)} of off; ${economy.prunings} batches, compactions ${off.compactions} → ${economy.compactions}`,
  );
  return { off, economy, ratio, worst };
}

const path = sharedFile("data/coding-session.jsonl");

test.skipIf(!path)(
  "economy bills at least 2.5 times less on a real coding session",
  async () => {
    const { ratio, worst, economy } = await compare("real", await readTurns(path ?? ""), {});
    expect(economy.oldNamesInView / economy.oldNames).toBeGreaterThanOrEqual(0.9);
    expect(ratio).toBeGreaterThanOrEqual(2.5);
    expect(worst).toBeLessThanOrEqual(1.05);
  },
  60_000,
);

test.skipIf(!path)(
  "in a small window that session costs no more than with no pruning",
  async () => {
    const small = { model: { ...model, contextWindow: 32_000 } };
    expect((await compare("real, small", await readTurns(path ?? ""), small)).ratio).toBeGreaterThanOrEqual(1);
  },
  120_000,
);

describe.each((process.env.THREADKEEP_SEEDS ?? "1").split(",").map(Number))("with seed %i", (seed) => {
  test.each(["large reads", "large writes", "many small calls"] as const)(
    "economy halves the bill of %s, and is never 5% behind on the way",
    async (name) => {
      const { ratio, worst } = await compare(name, workload(SHAPES[name], seed), generated);
      expect(ratio).toBeGreaterThanOrEqual(2);
      expect(worst).toBeLessThanOrEqual(1.05);
    },
    60_000,
  );

  test("economy leaves plain chat exactly as it is", async () => {
    const { off, economy } = await compare("plain chat", workload(SHAPES["plain chat"], seed), generated);
    expect(economy).toEqual({ ...off, policy: "economy" });
  }, 60_000);

  const short: Record<string, Shape> = {
    "a large read at every step": { steps: 60, callsPerTurn: [5, 20], result: [2000, 6000] },
    "a middling read at every step": { steps: 60, callsPerTurn: [5, 20], result: [1000, 4000] },
    "rare huge reads": { steps: 60, callsPerTurn: [1, 5], large: { share: 0.05, result: [15_000, 25_000] } },
    "chat with a few look-ups": { steps: 80, callsPerTurn: [0, 1], result: [300, 1500], answer: [200, 900] },
  };
  test.each(Object.keys(short))("a short conversation of %s is at most 5% dearer wherever it ends", async (name) => {
    const { worst } = await compare(name, workload(short[name], seed), generated);
    expect(worst).toBeLessThanOrEqual(1.05);
  });

  test.each(Object.keys(short))("%s is never dearer in its first 30 answers", async (name) => {
    const { worst } = await compare(name, workload({ ...short[name], steps: 30 }, seed), generated);
    expect(worst).toBeLessThanOrEqual(1);
  });

  test("with no stake it is never dearer and still gains after a pause, and a high stake gains sooner", async () => {
    const staking = (stake: number, pauses: number) =>
      compare(`stake ${stake}`, workload({ ...SHAPES["large reads"], steps: 100, pauses }, seed), {
        ...generated,
        config: { contextPruning: { stake, ttl: "5m" } },
      });
    const paused = await staking(0, 0.4);
    expect(paused.worst).toBeLessThanOrEqual(1);
    expect(paused.ratio).toBeGreaterThan(1.3);
    expect(await staking(0, 0)).toMatchObject({ worst: 1, ratio: 1 });
    expect((await staking(1, 0)).ratio).toBeGreaterThan(1.3);
  });
});
