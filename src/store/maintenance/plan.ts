import { diskUsage, rowBytes } from "./disk-usage.js";
import { describeLog, type LogFacts, type LogKind } from "./log-class.js";
import { LogHolders } from "./log-holders.js";
import { planRows } from "./plan-rows.js";
import type { FileReason, Inventory, Plan, Policy, Spared } from "./plan-types.js";
import { oldestFirst } from "./row-class.js";

/** Only a limit that the user set lets conversation text be deleted. */
export function deletesText({
  resetArchiveRetention,
  maxDiskBytes,
}: Pick<Policy, "resetArchiveRetention" | "maxDiskBytes">): boolean {
  return resetArchiveRetention !== false || maxDiskBytes !== undefined;
}

/** Decides what goes, and why. */
export function planMaintenance(inventory: Inventory, policy: Policy, spared: Spared): Plan {
  const plan: Plan = { rows: planRows(inventory, policy, spared), files: [] };
  if (!deletesText(policy)) return plan;

  const holders = new LogHolders(inventory);
  const mayGo = (log: LogFacts): boolean =>
    !spared.logs.has(log.name) && describeLog(log, inventory.now).kind !== "other";
  const loose = inventory.logs
    .filter((log) => mayGo(log) && !holders.isHeld(log))
    .map((log) => ({ log, ...describeLog(log, inventory.now) }))
    .sort(oldestFirst);
  const unexpired: LogFacts[] = [];
  for (const { log, kind, age } of loose) {
    const reason = expiryOf(kind, age, policy);
    if (reason) plan.files.push({ ...log, reason });
    else unexpired.push(log);
  }

  const { maxDiskBytes, highWaterBytes = 0 } = policy;
  if (maxDiskBytes === undefined) return plan;
  let total = diskUsage(inventory.rows, inventory.logs) - diskUsage(plan.rows, plan.files);
  if (total <= maxDiskBytes) return plan;
  const deleteForRoom = (log: LogFacts): void => {
    plan.files.push({ ...log, reason: "disk-budget" });
    total -= log.bytes;
  };

  // The transcripts of the rows that go now would be the newest archives.
  for (const log of [...unexpired, ...plan.rows.flatMap((row) => holders.release(row)).filter(mayGo)]) {
    if (total > highWaterBytes) deleteForRoom(log);
  }
  const gone = new Set(plan.rows.map(({ key }) => key));
  const sessions = inventory.rows
    .filter(({ key }) => !gone.has(key) && !spared.keys.has(key))
    .sort((a, b) => Number(Boolean(a.protection)) - Number(Boolean(b.protection)) || oldestFirst(a, b));
  for (const session of sessions) {
    if (total <= highWaterBytes) break;
    plan.rows.push({ ...session, reason: "disk-budget" });
    total -= rowBytes(session);
    holders.release(session).filter(mayGo).forEach(deleteForRoom);
  }
  return plan;
}

function expiryOf(kind: LogKind, age: number, policy: Policy): FileReason | undefined {
  const [limit, reason]: [number | false, FileReason] =
    kind === "archive"
      ? [policy.resetArchiveRetention, "archive-retention"]
      : [policy.unreferencedAfter, "unreferenced"];
  return limit !== false && age > limit ? reason : undefined;
}
