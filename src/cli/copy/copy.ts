import { existsSync, realpathSync } from "node:fs";
import { type CopyReport, copySessions } from "../../storage/copy-sessions.js";
import type { Storage } from "../../storage/storage.js";
import { EXIT, type Io } from "../shared/io.js";
import { type StoreOptions, UsageError } from "../shared/options.js";
import { counted, formatCount, print, printJson, safeLine, warn, withProgress } from "../shared/output.js";
import { isDatabaseUrl } from "../shared/redact.js";
import { loadSettings } from "../shared/settings.js";
import { type Store, withStore, withStores } from "../shared/stores.js";

type CopyOptions = StoreOptions & { overwrite?: boolean };
type Copied = { agentId: string; from: string; to: string } & CopyReport;

export async function copyStores(io: Io, from: string, to: string, options: CopyOptions): Promise<void> {
  const { allAgents } = options;
  if (allAgents && !isDatabaseUrl(to) && !to.includes("{agentId}"))
    throw new UsageError("With --all-agents, put {agentId} in the destination, so that each agent gets a folder.");
  if (from === to) throw sameStore();
  const settings = await loadSettings(io, options.config);
  const stores: Copied[] = [];
  await withStores(io, { ...options, settings, store: from }, async (sources) => {
    for (const source of sources) {
      const destination = { store: to, agent: source.agentId, settings, mayBeNew: true };
      stores.push(await withStore(io, destination, (target) => copyOne(io, source, target, options)));
    }
  });
  for (const { key, log, message } of stores.flatMap(({ skipped }) => skipped)) {
    warn(io, `Skipped ${key ?? log}. ${message}`);
    io.exitCode = EXIT.failure;
  }
  if (options.json) return printJson(io, allAgents ? { allAgents, stores } : stores[0]);
  print(io, stores.map(describe).join("\n") || "No agent has a store.");
}

const sameStore = (): UsageError => new UsageError("The source and the destination are the same store.");

async function copyOne(io: Io, source: Store, target: Store, { overwrite }: CopyOptions): Promise<Copied> {
  // Each key is locked on both sides, so a store would wait for itself.
  if (source.dir && target.dir && existsSync(target.dir) && realpathSync(source.dir) === realpathSync(target.dir))
    throw sameStore();
  const total = await source.storage.countRows({});
  const { acquireTimeoutMs } = (await source.config()).session.writeLock;
  const report = await withProgress(io, `Copying ${source.agentId}`, (update) => {
    let begun = 0;
    const counting: Storage = {
      ...source.storage,
      lock(key, limits) {
        update(`Copying ${source.agentId}: session ${++begun} of ${total}`);
        return source.storage.lock(key, limits);
      },
    };
    return copySessions(counting, target.storage, { overwrite, acquireTimeoutMs, signal: io.signal });
  });
  const skipped = report.skipped.map((item) => ({
    ...item,
    message: item.message.replace("overwrite: true", "--overwrite"),
  }));
  return { agentId: source.agentId, from: source.path, to: target.path, ...report, skipped };
}

function describe({ agentId, to, copied, logs, unchanged, skipped }: Copied): string {
  return (
    `${agentId}: copied ${counted(copied.length, "session")} and ${counted(logs.length, "transcript")} to ${safeLine(to)}` +
    ` (${formatCount(unchanged.length)} there already, ${formatCount(skipped.length)} skipped)`
  );
}
