import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { sqliteStorage } from "threadkeep/sqlite";
import { expect, it } from "vitest";
import { bundle } from "../support/bundle.js";
import { connect, emptySqlite, hasSqlite } from "../support/sqlite.js";
import { tempDir } from "../support/temp-dir.js";
import { expectKept, type Ledger, note } from "./ledger.js";
import type { Orders } from "./victim.js";
import { OPERATIONS, type OpenFolder, openFolder, openStorage, type Report } from "./workload.js";

const KILLS = Number(process.env.THREADKEEP_KILLS ?? 32);
const LANES = 4;
const KILLS_PER_FOLDER = 25;

const operation = fc.constantFrom(...OPERATIONS, "turn", "turn", "turn", "append", "append");
const plan = fc.array(operation, { minLength: 12, maxLength: 12 });
const rounds = fc.sample(
  fc.noBias(
    fc.record({
      plans: fc.tuple(plan, plan),
      dieAt: fc.integer({ min: 1, max: 1500 }),
      delayMs: fc.integer({ min: 0, max: 400 }),
    }),
  ),
  { seed: 4, numRuns: KILLS },
);

/** The process dies at a chosen file operation, or from outside after a delay, whichever comes first. */
async function runUntilKilled(script: string, orders: Orders, delayMs: number): Promise<Report[]> {
  const child = spawn(process.execPath, ["--no-warnings", script, JSON.stringify(orders)]);
  let printed = "";
  child.stdout.once("data", () => setTimeout(() => child.kill("SIGKILL"), delayMs));
  child.stdout.on("data", (data) => {
    printed += data;
  });
  const [errors, [, signal]] = await Promise.all([text(child.stderr), once(child, "close")]);
  expect({ errors, signal }).toEqual({ errors: "", signal: "SIGKILL" });
  return printed
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

async function killRepeatedly(kills: number, emptyStore: () => string, open: (path: string) => OpenFolder) {
  const script = await bundle("durability/victim");
  const interrupted: Record<string, number> = {};
  let acknowledged = 0;

  async function lane(first: number) {
    let path = "";
    let ledger: Ledger = {};
    for (let round = first, nth = 0; round < kills; round += LANES, nth++) {
      if (nth % KILLS_PER_FOLDER === 0) [path, ledger] = [emptyStore(), {}];
      const { delayMs, ...orders } = rounds[round];
      const reports = await runUntilKilled(script, { path, round, ...orders }, delayMs);
      for (const report of reports) note(ledger, report);
      acknowledged += reports.filter(({ done }) => done).length;
      for (const { operation, done } of new Map(reports.map((report) => [report.chat, report])).values())
        if (!done) interrupted[operation] = (interrupted[operation] ?? 0) + 1;
      const folder = open(path);
      await expectKept(folder, ledger, `round ${round}`).finally(folder.close);
    }
  }
  await Promise.all(Array.from({ length: LANES }, (_, first) => lane(first)));
  expect(acknowledged).toBeGreaterThan(0);
  if (process.env.THREADKEEP_KILLS) console.log({ acknowledged, interrupted });
}

const options = { timeout: KILLS * 5000 };

it(`${KILLS} kills lose nothing acknowledged, and the folder always opens`, options, () =>
  killRepeatedly(KILLS, tempDir, openFolder),
);

it.runIf(hasSqlite)("kills lose nothing acknowledged on SQLite, and leave no lock behind", options, () =>
  killRepeatedly(
    KILLS / 2,
    () => emptySqlite().file,
    (file) => openStorage(sqliteStorage(connect(file))),
  ),
);
