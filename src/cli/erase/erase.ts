import { existsSync } from "node:fs";
import { ThreadkeepError } from "../../shared/error.js";
import { TAG } from "../../store/tags.js";
import { findSession } from "../shared/find-session.js";
import type { Io } from "../shared/io.js";
import { type StoreOptions, UsageError } from "../shared/options.js";
import { counted, print, printJson, safeLine, withProgress } from "../shared/output.js";
import { type Store, withStores } from "../shared/stores.js";

interface Options extends StoreOptions {
  owner?: string;
  workspace?: string;
  dryRun?: boolean;
}

export function eraseSessions(io: Io, name: string | undefined, options: Options): Promise<void> {
  const { owner, workspace, allAgents, dryRun = false } = options;
  if ((name === undefined) === (owner === undefined)) throw new UsageError("Give either a key or --owner.");
  if (allAgents && owner === undefined) throw new UsageError("--all-agents goes with --owner.");
  if (workspace !== undefined && !existsSync(workspace))
    throw new ThreadkeepError("INVALID_ARGUMENT", `There is no folder ${workspace}. Check --workspace.`);
  return withStores(io, options, async (stores) => {
    const erased: Array<{ agentId: string; storePath: string; keys: string[]; logs: number }> = [];
    for (const store of stores) {
      const subject = owner === undefined ? { key: await keyOf(store, name ?? "") } : { owner };
      const sessions = await store.manager({ workspace });
      const report = await withProgress(io, "Erasing", () => sessions.erase(subject, { dryRun, signal: io.signal }));
      erased.push({ agentId: store.agentId, storePath: store.path, ...report });
      if (options.json) continue;
      for (const key of report.keys) print(io, safeLine(key));
      const what = `${counted(report.keys.length, "conversation")} with ${counted(report.logs, "log")}`;
      print(io, `${dryRun ? "Would erase" : "Erased"} ${what} in ${safeLine(store.path)}`);
    }
    if (options.json) await printJson(io, { dryRun, stores: erased });
  });
}

/** A whole key needs no row: its chat may have been deleted, or an erasure cut short. */
async function keyOf(store: Store, name: string): Promise<string> {
  const isWhole =
    /^(?:agent|cron|hook):/.test(name) || (await store.storage.findLogs({ tag: TAG.key(name), limit: 1 })).length > 0;
  return isWhole ? name : (await findSession(store, name)).key;
}
