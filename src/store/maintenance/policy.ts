import type { MaintenanceConfig } from "../../config/config.js";
import { byteLength } from "../../shared/platform/bytes.js";
import type { LogKind } from "../log-class.js";
import type { SessionEntry } from "../session-entry.js";

export type RowReason = "missing" | "dm-scope" | "cron-retention" | "age" | "probe" | "cap" | "disk-budget";
export type FileReason = "archive-retention" | "unreferenced" | "disk-budget";

export interface Policy extends MaintenanceConfig {
  cronRetention: number | false;
  /** The cap applies once there are this many synthetic rows. */
  trimAt: number;
  /** Otherwise a pass reads only the synthetic rows, and its counts cover only those. */
  readsEveryRow: boolean;
  fixMissing: boolean;
  retireDirect: boolean;
  /** The age at which a file that nothing refers to is deleted. */
  unreferencedAfter: number | false;
}

/** Only a limit that the user set lets conversation text be deleted. */
export function deletesText({ resetArchiveRetention, maxDiskBytes }: Policy): boolean {
  return resetArchiveRetention !== false || maxDiskBytes !== undefined;
}

/** Why a file goes for its age, if nothing refers to it. */
export function expiryOf(kind: LogKind, age: number, policy: Policy): FileReason | undefined {
  const [limit, reason]: [number | false, FileReason] =
    kind === "archive"
      ? [policy.resetArchiveRetention, "archive-retention"]
      : [policy.unreferencedAfter, "unreferenced"];
  return limit !== false && age > limit ? reason : undefined;
}

/** What a row takes of the disk budget: its size in `sessions.json`, less the braces around the store. */
export function rowBytes(key: string, row: SessionEntry): number {
  return byteLength(JSON.stringify({ [key]: row }, null, 2)) - 2;
}
