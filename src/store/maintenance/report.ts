import { sumOf } from "../../shared/numbers.js";
import { diskUsage } from "./disk-usage.js";
import type { FileReason, Inventory, Plan, Policy, RowReason } from "./plan-types.js";
import type { Protection } from "./row-class.js";

export interface DiskBudgetReport {
  totalBytesBefore: number;
  totalBytesAfter: number;
  removedFiles: number;
  removedEntries: number;
  freedBytes: number;
  maxBytes: number;
  highWaterBytes: number;
  /** Whether the total was over `maxBytes` before. */
  overBudget: boolean;
}

/** What went and why or, unless `applied`, what would go. */
export interface CleanupReport {
  agentId: string;
  storePath: string;
  mode: "enforce" | "warn";
  dryRun: boolean;
  /** False in a dry run and in mode `warn`. */
  applied: boolean;
  /** The number of rows left in the store, if `applied`. */
  appliedCount?: number;
  wouldMutate: boolean;
  beforeCount: number;
  afterCount: number;
  missing: number;
  dmScopeRetired: number;
  /** Rows removed for their age, cron runs and probes included. */
  pruned: number;
  capped: number;
  removed: Array<{ key: string; sessionId: string; reason: RowReason }>;
  /** The transcripts of removed rows, with their new names. */
  archived: Array<{ name: string; archive: string }>;
  deletedFiles: Array<{ name: string; bytes: number; reason: FileReason }>;
  /** The remaining rows that age and the cap never remove. */
  protected: { count: number; byReason: Partial<Record<Protection, number>> };
  /** The keys that were due to go, but are in use. */
  inUse: string[];
  /** The files that could not be renamed or deleted. */
  failed: Array<{ name: string; error: string }>;
  unreferencedArtifacts: { scannedFiles: number; removedFiles: number; freedBytes: number; olderThanMs: number };
  diskBudget: DiskBudgetReport | null;
}

/** The part of a plan that was carried out. */
export type Outcome = Plan & Pick<CleanupReport, "archived" | "inUse" | "failed">;

export function reportOf(
  about: Pick<CleanupReport, "agentId" | "storePath" | "dryRun" | "applied">,
  inventory: Inventory,
  policy: Policy,
  outcome: Outcome,
): CleanupReport {
  const { rows, files, archived, inUse, failed } = outcome;
  const countOf = (...reasons: RowReason[]): number => rows.filter(({ reason }) => reasons.includes(reason)).length;
  const unreferenced = files.filter(({ reason }) => reason === "unreferenced");
  const afterCount = inventory.rows.length - rows.length;
  const gone = new Set(rows.map(({ key }) => key));
  const byReason: CleanupReport["protected"]["byReason"] = {};
  for (const { key, protection } of inventory.rows) {
    if (protection && !gone.has(key)) byReason[protection] = (byReason[protection] ?? 0) + 1;
  }
  return {
    ...about,
    mode: policy.mode,
    ...(about.applied && { appliedCount: afterCount }),
    wouldMutate: rows.length + files.length > 0,
    beforeCount: inventory.rows.length,
    afterCount,
    missing: countOf("missing"),
    dmScopeRetired: countOf("dm-scope"),
    pruned: countOf("age", "cron-retention", "probe"),
    capped: countOf("cap"),
    removed: rows.map(({ key, row, reason }) => ({ key, sessionId: row.sessionId, reason })),
    archived,
    deletedFiles: files.map(({ name, bytes, reason }) => ({ name, bytes, reason })),
    protected: { count: sumOf(Object.values(byReason), Number), byReason },
    inUse,
    failed,
    unreferencedArtifacts: {
      scannedFiles: inventory.logs.length,
      removedFiles: unreferenced.length,
      freedBytes: diskUsage([], unreferenced),
      olderThanMs: policy.unreferencedAfter || policy.pruneAfter,
    },
    diskBudget: budgetReportOf(inventory, policy, outcome),
  };
}

function budgetReportOf(inventory: Inventory, policy: Policy, { rows, files }: Plan): DiskBudgetReport | null {
  const { maxDiskBytes: maxBytes, highWaterBytes = 0 } = policy;
  if (maxBytes === undefined) return null;
  const totalBytesBefore = diskUsage(inventory.rows, inventory.logs);
  const isForRoom = ({ reason }: { reason: string }): boolean => reason === "disk-budget";
  const evicted = rows.filter(isForRoom);
  const deleted = files.filter(isForRoom);
  return {
    totalBytesBefore,
    totalBytesAfter: totalBytesBefore - diskUsage(rows, files),
    removedFiles: deleted.length,
    removedEntries: evicted.length,
    freedBytes: diskUsage(evicted, deleted),
    maxBytes,
    highWaterBytes,
    overBudget: totalBytesBefore > maxBytes,
  };
}
