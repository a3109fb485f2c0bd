import { keepersOf, referencesOf } from "./log-class.js";
import type { Inventory, Policy, RowReason, RowRemoval, Spared } from "./plan-types.js";
import { type ClassedRow, oldestFirst } from "./row-class.js";

const PROBE_LIFETIME_MS = 24 * 60 * 60_000;
const SMALLEST_BATCHED_CAP = 50;
const SMALLEST_BATCH = 25;

/** How many rows over the cap it takes for a write to trim. */
export function batchSizeFor(cap: number): number {
  return cap < SMALLEST_BATCHED_CAP ? 1 : Math.max(SMALLEST_BATCH, Math.ceil(cap / 10));
}

/** The rows that go for any reason but the disk budget. */
export function planRows({ rows, logs }: Inventory, policy: Policy, spared: Spared): RowRemoval[] {
  const present = new Set(
    policy.fixMissing ? logs.flatMap(({ name, bytes }) => (bytes > 0 ? keepersOf(name) : [])) : [],
  );
  const reasonFor = ({ row, protection, jobKey, awaitsRun, age }: ClassedRow): RowReason | undefined => {
    if (policy.fixMissing && !referencesOf(row).some((name) => present.has(name))) return "missing";
    if (policy.retireDirect && protection === "direct") return "dm-scope";
    if (protection || awaitsRun) return undefined;
    if (jobKey !== undefined && policy.cronRetention !== false && age > policy.cronRetention) return "cron-retention";
    return age > policy.pruneAfter ? "age" : undefined;
  };

  const removals: RowRemoval[] = [];
  const synthetic: ClassedRow[] = [];
  for (const row of rows) {
    const reason = spared.keys.has(row.key) ? undefined : reasonFor(row);
    if (reason) removals.push({ ...row, reason });
    else if (!row.protection) synthetic.push(row);
  }
  return synthetic.length < policy.trimAt ? removals : [...removals, ...overCap(synthetic, policy.maxEntries, spared)];
}

/** A spared row still counts, so a newer one goes in its place. Jobs that await a run go last, however rarely they run. */
function overCap(synthetic: readonly ClassedRow[], cap: number, spared: Spared): RowRemoval[] {
  const free = synthetic
    .filter(({ key }) => !spared.keys.has(key))
    .sort((a, b) => Number(a.awaitsRun) - Number(b.awaitsRun) || oldestFirst(a, b));
  const isStaleProbe = ({ isProbe, age }: ClassedRow): boolean => isProbe && age > PROBE_LIFETIME_MS;
  const probes = free.filter(isStaleProbe);
  const oldest = free.filter((row) => !isStaleProbe(row)).slice(0, Math.max(0, synthetic.length - probes.length - cap));
  return [
    ...probes.map((row): RowRemoval => ({ ...row, reason: "probe" })),
    ...oldest.map((row): RowRemoval => ({ ...row, reason: "cap" })),
  ];
}
