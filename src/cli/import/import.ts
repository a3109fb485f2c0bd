import type { ImportReport } from "../../import/index.js";
import { EXIT, type Io } from "../shared/io.js";
import { UsageError } from "../shared/options.js";
import { counted, formatCount, print, printJson, safeLine, warn, withProgress } from "../shared/output.js";
import { isDatabaseUrl } from "../shared/redact.js";
import { expandPath, loadSettings } from "../shared/settings.js";
import { type Store, withStore } from "../shared/stores.js";
import { type ImportFlags, type Source, sourceAt } from "./sources.js";

type Imported = { agentId: string; to: string } & ImportReport;

export async function importInto(io: Io, from: string, to: string, flags: ImportFlags): Promise<void> {
  const { allAgents } = flags;
  if (allAgents && !isDatabaseUrl(to) && !to.includes("{agentId}"))
    throw new UsageError("With --all-agents, put {agentId} in the destination, so that each agent gets a folder.");
  const source = await sourceAt(expandPath(from, io), flags);
  const { agents = [] } = source;
  // The configuration that is found by default may be a later OpenClaw's, and an import needs next to none of it.
  const settings = await loadSettings(io, flags.config, { lenient: flags.config === undefined });
  const stores: Imported[] = [];
  for (const agent of allAgents ? agents : [flags.agent ?? (agents.length === 1 ? agents[0] : undefined)]) {
    const destination = { store: to, agent, settings, mayBeNew: true };
    stores.push(await withStore(io, destination, (store) => importOne(io, source, store)));
  }
  for (const { subject, reason, message } of stores.flatMap(({ skipped }) => skipped)) {
    warn(io, `${subject}: ${message}`);
    if (reason !== "left-out") io.exitCode = EXIT.failure;
  }
  const others = agents.filter((agent) => !stores.some(({ agentId }) => agentId === agent));
  if (others.length > 0) warn(io, `Other agents were not imported: ${others.join(", ")}. Add --all-agents for them.`);
  if (flags.json) return printJson(io, allAgents ? { allAgents, stores } : stores[0]);
  print(io, ...stores.map(describe));
}

async function importOne(io: Io, source: Source, { agentId, storage, path, config }: Store): Promise<Imported> {
  const { acquireTimeoutMs } = (await config()).session.writeLock;
  const report = await withProgress(io, `Importing ${agentId}`, (update) =>
    source.run(storage, {
      agent: agentId,
      acquireTimeoutMs,
      signal: io.signal,
      onProgress: ({ done, total }) => update(`Importing ${agentId}: ${formatCount(done)} of ${formatCount(total)}`),
    }),
  );
  return { agentId, to: path, ...report };
}

function describe({ agentId, to, imported, unchanged, skipped }: Imported): string {
  return (
    `${agentId}: imported ${counted(imported, "conversation")} to ${safeLine(to)}` +
    ` (${formatCount(unchanged)} there already, ${formatCount(skipped.length)} skipped)`
  );
}
