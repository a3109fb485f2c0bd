import type { CleanupOptions, CleanupReport } from "../../index.js";
import { findSession } from "../shared/find-session.js";
import { EXIT, type Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import {
  counted,
  formatBytes,
  formatCount,
  print,
  printJson,
  safeLine,
  table,
  warn,
  withProgress,
} from "../shared/output.js";
import { type Store, withStores } from "../shared/stores.js";

type Options = StoreOptions & Omit<CleanupOptions, "signal">;

export function cleanUp(io: Io, options: Options): Promise<void> {
  const { dryRun = false, enforce, fixMissing, fixDmScope, allAgents } = options;
  return withStores(io, options, async (stores) => {
    const activeKeys = await activeKeysIn(stores, options.activeKey);
    const reports: CleanupReport[] = [];
    for (const [index, store] of stores.entries()) {
      if (fixDmScope && (await store.config()).session.dmScope !== "main")
        warn(io, '--fix-dm-scope does nothing unless session.dmScope is "main".');
      const manager = await store.manager();
      const asked = { dryRun, enforce, fixMissing, fixDmScope, activeKey: activeKeys[index], signal: io.signal };
      const report = await withProgress(io, `Cleaning up ${store.agentId}`, () => manager.cleanup(asked));
      reports.push({ ...report, storePath: store.path });
      for (const { name, error } of report.failed) warn(io, `${name} was left as it is: ${error}`);
      if (report.failed.length > 0) io.exitCode = EXIT.failure;
    }
    if (!options.json) return print(io, reports.map(describe).join("\n\n") || "No agent has a store.");
    printJson(io, allAgents ? { allAgents, mode: reports[0]?.mode ?? null, dryRun, stores: reports } : reports[0]);
  });
}

/** A misspelt key would protect nothing, so one that no store has stops the cleanup before it begins. */
async function activeKeysIn(stores: Store[], name: string | undefined): Promise<Array<string | undefined>> {
  if (name === undefined) return [];
  const found = await Promise.allSettled(stores.map((store) => findSession(store, name)));
  const [first] = found;
  if (first?.status === "rejected" && found.every(({ status }) => status === "rejected")) throw first.reason;
  return found.map((result) => (result.status === "fulfilled" ? result.value.key : name));
}

function describe(report: CleanupReport): string {
  const { applied, dryRun, removed, deletedFiles, inUse, diskBudget } = report;
  const changes = [
    ...removed.map(({ key, reason }) => ["session", key, reason]),
    ...deletedFiles.map(({ name, reason }) => ["file", name, reason]),
  ];
  const totals =
    `${applied ? "Removed" : "Would remove"} ${counted(removed.length, "session")} of ${formatCount(report.beforeCount)}` +
    ` and ${counted(deletedFiles.length, "file")}.`;
  return [
    safeLine(report.storePath),
    changes.length > 0 && table([["WHAT", "NAME", "REASON"], ...changes]),
    report.wouldMutate ? totals : `Nothing to remove among ${counted(report.beforeCount, "session")}.`,
    applied && report.archived.length > 0 && `Archived ${counted(report.archived.length, "transcript")}.`,
    inUse.length > 0 && `Kept because in use: ${safeLine(inUse.join(", "))}`,
    diskBudget && `Disk: ${formatBytes(diskBudget.totalBytesAfter)} of ${formatBytes(diskBudget.maxBytes)}.`,
    report.wouldMutate && !applied && !dryRun && 'The mode is "warn". Add --enforce to act.',
  ]
    .filter(Boolean)
    .join("\n");
}
