import type { MaintenanceConfig } from "../../config/config.js";
import type { LogFacts } from "./log-class.js";
import type { ClassedRow } from "./row-class.js";

export type RowReason = "missing" | "dm-scope" | "cron-retention" | "age" | "probe" | "cap" | "disk-budget";
export type FileReason = "archive-retention" | "unreferenced" | "disk-budget";

export interface Policy extends MaintenanceConfig {
  cronRetention: number | false;
  /** The cap applies once there are this many synthetic rows. */
  trimAt: number;
  fixMissing: boolean;
  retireDirect: boolean;
  /** The age at which a file that nothing refers to is deleted. */
  unreferencedAfter: number | false;
}

export interface Inventory {
  now: number;
  rows: readonly ClassedRow[];
  logs: readonly LogFacts[];
}

/** The keys and the logs that a plan must leave alone. */
export interface Spared {
  keys: ReadonlySet<string>;
  logs: ReadonlySet<string>;
}

export interface RowRemoval extends ClassedRow {
  reason: RowReason;
}

export interface FileRemoval extends LogFacts {
  reason: FileReason;
}

/** The rows go first, then the files. What is left of the rows' transcripts is archived. */
export interface Plan {
  rows: RowRemoval[];
  files: FileRemoval[];
}
