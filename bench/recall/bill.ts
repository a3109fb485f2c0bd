import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { readTurns } from "../../src/cli/simulate/replay.js";
import { type Policy, simulate } from "../../src/cli/simulate/simulate.js";
import { figure, printHeading, printRow } from "../markdown.js";

const RECORDINGS = ["agent-run-1", "agent-run-2", "coding-session"];
const WINDOWS = [32_000, 64_000, 200_000];
const MODEL = "anthropic/claude-sonnet-4-5";
/** The first is this model's default. */
const POLICIES: Policy[] = ["cache-ttl", "economy"];

/** What automatic recall adds to the bill of each recorded agent, replayed against a prefix cache. */
export async function printRecallBill(): Promise<void> {
  printHeading(["Recording", "Window", "Pruning", "Compactions", "Bill without recall", "Recall adds"]);
  for (const name of RECORDINGS) {
    const path = fileURLToPath(new URL(`../../../shared/data/${name}.jsonl`, import.meta.url));
    if (!existsSync(path)) {
      console.error(`Skipping ../shared/data/${name}.jsonl: the file is not there.`);
      continue;
    }
    const turns = await readTurns(path);
    for (const contextWindow of WINDOWS) {
      for (const policy of POLICIES) {
        const model = { id: MODEL, contextWindow };
        const off = await simulate(turns, policy, { model, config: { recall: { auto: false } } });
        const on = await simulate(turns, policy, { model });
        const added = `${((on.cost / off.cost - 1) * 100).toFixed(1)}%`;
        printRow([name, figure(contextWindow), policy, on.compactions, figure(off.cost), added]);
      }
    }
  }
}
