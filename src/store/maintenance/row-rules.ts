import { type ClassedRow, oldestFirst } from "../row-class.js";
import type { Policy, RowReason } from "./policy.js";

const PROBE_LIFETIME_MS = 24 * 60 * 60_000;
const SMALLEST_BATCHED_CAP = 50;
const SMALLEST_BATCH = 25;

/** How many rows over the cap it takes for a write to trim. */
export function batchSizeFor(cap: number): number {
  return cap < SMALLEST_BATCHED_CAP ? 1 : Math.max(SMALLEST_BATCH, Math.ceil(cap / 10));
}

/** Why a row goes whatever else the store holds. */
export function reasonFor({ protection, jobKey, awaitsRun, age }: ClassedRow, policy: Policy): RowReason | undefined {
  if (policy.retireDirect && protection === "direct") return "dm-scope";
  if (protection || awaitsRun) return undefined;
  if (jobKey !== undefined && policy.cronRetention !== false && age > policy.cronRetention) return "cron-retention";
  return age > policy.pruneAfter ? "age" : undefined;
}

export const isStaleProbe = ({ isProbe, age }: ClassedRow): boolean => isProbe && age > PROBE_LIFETIME_MS;

/** The order in which the cap takes rows. Jobs that await a run go last, however rarely they run. */
export const capOrder = (a: ClassedRow, b: ClassedRow): number =>
  Number(isStaleProbe(b)) - Number(isStaleProbe(a)) || Number(a.awaitsRun) - Number(b.awaitsRun) || oldestFirst(a, b);
