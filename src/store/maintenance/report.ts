import { sumOf } from "../../shared/numbers.js";
import type { Protection } from "../row-class.js";
import type { FileReason, Policy, RowReason } from "./policy.js";

/** What a cleanup removed to keep the store within its disk budget. */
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

/** What a pass has read and done. */
export interface Outcome extends Pick<CleanupReport, "removed" | "archived" | "deletedFiles" | "failed"> {
  rowCount: number;
  logCount: number;
  /** Of the rows that are left. */
  protected: CleanupReport["protected"]["byReason"];
  inUse: Set<string>;
  bytes: { before: number; freed: number; freedForRoom: number };
}

export function emptyOutcome(): Outcome {
  const lists = { removed: [], archived: [], deletedFiles: [], failed: [] };
  const bytes = { before: 0, freed: 0, freedForRoom: 0 };
  return { ...lists, rowCount: 0, logCount: 0, protected: {}, inUse: new Set(), bytes };
}

export function reportOf(
  about: Pick<CleanupReport, "agentId" | "storePath" | "dryRun" | "applied">,
  policy: Policy,
  outcome: Outcome,
): CleanupReport {
  const { rowCount, removed, deletedFiles, archived, failed } = outcome;
  const countOf = (...reasons: RowReason[]): number => removed.filter(({ reason }) => reasons.includes(reason)).length;
  const unreferenced = deletedFiles.filter(({ reason }) => reason === "unreferenced");
  const afterCount = rowCount - removed.length;
  const byReason = Object.fromEntries(Object.entries(outcome.protected).filter(([, count]) => count > 0));
  return {
    ...about,
    mode: policy.mode,
    ...(about.applied && { appliedCount: afterCount }),
    wouldMutate: removed.length + deletedFiles.length > 0,
    beforeCount: rowCount,
    afterCount,
    missing: countOf("missing"),
    dmScopeRetired: countOf("dm-scope"),
    pruned: countOf("age", "cron-retention", "probe"),
    capped: countOf("cap"),
    removed,
    archived,
    deletedFiles,
    protected: { count: sumOf(Object.values(byReason), Number), byReason },
    inUse: [...outcome.inUse],
    failed,
    unreferencedArtifacts: {
      scannedFiles: outcome.logCount,
      removedFiles: unreferenced.length,
      freedBytes: sumOf(unreferenced, ({ bytes }) => bytes),
      olderThanMs: policy.unreferencedAfter || policy.pruneAfter,
    },
    diskBudget: budgetReportOf(policy, outcome),
  };
}

function budgetReportOf(policy: Policy, { removed, deletedFiles, bytes }: Outcome): DiskBudgetReport | null {
  const { maxDiskBytes: maxBytes, highWaterBytes = 0 } = policy;
  if (maxBytes === undefined) return null;
  const isForRoom = ({ reason }: { reason: string }): boolean => reason === "disk-budget";
  return {
    totalBytesBefore: bytes.before,
    totalBytesAfter: bytes.before - bytes.freed,
    removedFiles: deletedFiles.filter(isForRoom).length,
    removedEntries: removed.filter(isForRoom).length,
    freedBytes: bytes.freedForRoom,
    maxBytes,
    highWaterBytes,
    overBudget: bytes.before > maxBytes,
  };
}
