// THREADKEEP_MODEL_RUNS sets the number of runs in memory, of which each database gets a share.
// THREADKEEP_MODEL_SEED gives other scenarios, or repeats those of a failure. Locks poll by the clock, so a narrow
// race may need a few tries.
import fc from "fast-check";
import { memoryStorage } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { expect, test } from "vitest";
import { emptyDatabases } from "../support/postgres.js";
import { emptySqlite, hasSqlite } from "../support/sqlite.js";
import { OPERATIONS } from "./operations.js";
import { RARE } from "./rare.js";
import { describe, play, settings, waves } from "./scenario.js";
import { type Connect, type Settings, World } from "./world.js";

const RUNS = Number(process.env.THREADKEEP_MODEL_RUNS ?? 48);
const SEED = Number(process.env.THREADKEEP_MODEL_SEED ?? 1);
const TIMEOUT_MS = 120_000 + RUNS * 1000;
/** Each try at shrinking a hang takes the watchdog's whole patience, so shrinking needs a limit. */
const SHRINK_MS = 10_000 + RUNS * 20;

/** Plays random scenarios, each on an empty store, and gives the names of all that happened in them. */
async function explore(emptyStore: () => Promise<Connect>, numRuns: number, patienceMs: number): Promise<string[]> {
  const happened = new Set<string>();
  const count = (what: string) => void happened.add(what);
  let shrinkUntil = Infinity;
  const property = fc.asyncProperty(waves, settings, async (scenario, chosen) => {
    if (Date.now() > shrinkUntil) return;
    await play(new World(await emptyStore(), chosen, count), scenario, patienceMs).catch((error) => {
      shrinkUntil = Math.min(shrinkUntil, Date.now() + SHRINK_MS);
      throw error;
    });
  });
  // Left to itself, fast-check would spend the first runs on scenarios too short to fill a window.
  const { counterexample, errorInstance } = await fc.check(property, { seed: SEED, numRuns, unbiased: true });
  if (counterexample) {
    const [scenario, chosen] = counterexample;
    throw new Error(`With seed ${SEED} and ${JSON.stringify(chosen)}:\n${describe(scenario)}`, {
      cause: errorInstance,
    });
  }
  return [...happened];
}

const ANYWHERE = ["overlap", "signal", "compaction", "turn", "toolTurn", "reset", "receive", "retract"];

test("overlapping operations keep the invariants in memory", { timeout: TIMEOUT_MS }, async () => {
  const emptyStore = async () => {
    const storage = memoryStorage();
    return () => storage;
  };
  const happened = await explore(emptyStore, RUNS, 1500);
  const wanted = [
    ...ANYWHERE,
    ...Object.keys(OPERATIONS),
    ...["compaction in the background", "compaction in line", "compaction with successors", "failed summary"],
    ...["duplicate", "deferred end", "removal by maintenance"],
    ...["stopped turn", "failed send", "drained", "another version"],
  ];
  expect(
    wanted.filter((what) => !happened.includes(what)),
    "never exercised",
  ).toEqual([]);
});

test.each(Object.entries(RARE))("%s keeps the invariants", { timeout: TIMEOUT_MS }, async (_, scenario) => {
  const storage = memoryStorage();
  const calm: Settings = { background: false, truncateAfterCompaction: true, summariser: ["quick"], latency: [0] };
  await play(
    new World(
      () => storage,
      calm,
      () => {},
    ),
    scenario,
    10_000,
  );
});

const emptyDatabase = emptyDatabases();

test("overlapping operations keep the invariants on PostgreSQL", { timeout: TIMEOUT_MS }, async () => {
  const emptyStore = async () => {
    // Idle connections go at once, or a long exploration would use up the server's.
    const pool = await emptyDatabase({ idleTimeoutMillis: 200 });
    return () => postgresStorage(pool);
  };
  const happened = await explore(emptyStore, Math.ceil(RUNS / 12), 10_000);
  expect(
    ANYWHERE.filter((what) => !happened.includes(what)),
    "never exercised",
  ).toEqual([]);
});

test.runIf(hasSqlite)("overlapping operations keep the invariants on SQLite", { timeout: TIMEOUT_MS }, async () => {
  const happened = await explore(async () => emptySqlite().open, Math.ceil(RUNS / 12), 10_000);
  expect(
    ANYWHERE.filter((what) => !happened.includes(what)),
    "never exercised",
  ).toEqual([]);
});
