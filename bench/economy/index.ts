import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { readTurns } from "../../src/cli/simulate/replay.js";
import { type Setting, simulate } from "../../src/cli/simulate/simulate.js";
import { figure, printHeading, printRow } from "../markdown.js";
import { hindsightOf } from "./hindsight.js";

const RECORDINGS = ["coding-session", "agent-run-1", "agent-run-2"];
const STAKES = [undefined, 0, 1];
const model = { id: "anthropic/claude-sonnet-4-5", contextWindow: 200_000 };
const filters = process.argv.slice(2);
const times = (ratio: number): string => `${ratio.toFixed(2)}×`;

console.log("For each stake: `off` ÷ `economy`, the old names in view, and the most that it was ever behind `off`.");
const stakes = STAKES.map((stake) => `Stake ${stake ?? "by default"}`);
printHeading(["Recording", "Cache", "Bill of `off`", "Old names", ...stakes, "Hindsight", "Never behind", "Bound"]);
for (const name of RECORDINGS.filter((one) => filters.length === 0 || filters.some((part) => one.includes(part)))) {
  const path = fileURLToPath(new URL(`../../../shared/data/${name}.jsonl`, import.meta.url));
  if (!existsSync(path)) {
    console.error(`Skipping ../shared/data/${name}.jsonl: the file is not there.`);
    continue;
  }
  const turns = await readTurns(path);
  for (const ttl of ["1h", "5m"]) {
    const setting: Setting = { model, config: { contextPruning: { ttl } } };
    const bills: number[] = [];
    const off = await simulate(turns, "off", { ...setting, onReply: (cost) => bills.push(cost) });
    const cells: string[] = [];
    for (const stake of STAKES) {
      const behind: number[] = [];
      const { cost, oldNames, oldNamesInView } = await simulate(turns, "economy", {
        model,
        config: { contextPruning: { ttl, stake } },
        onReply: (soFar) => behind.push(soFar / (bills[behind.length] ?? soFar) - 1),
      });
      const names = Math.floor((100 * oldNamesInView) / oldNames);
      cells.push(`${times(off.cost / cost)}, ${names}%, ${(100 * Math.max(0, ...behind)).toFixed(1)}%`);
    }
    const { off: modelled, best, neverBehind, floor } = hindsightOf(turns, setting);
    if (off.compactions > 0 || Math.abs(modelled / off.cost - 1) > 0.02)
      console.error(`The hindsight bills ${figure(modelled)} for \`off\`, so it does not describe this replay.`);
    const bounds = [best, neverBehind, floor].map((bill) => times(modelled / bill));
    printRow([name, ttl, figure(off.cost), `${off.oldNamesInView} of ${off.oldNames}`, ...cells, ...bounds]);
  }
}
