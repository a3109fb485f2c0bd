import { eachLog } from "../../storage/pages.js";
import { findSession } from "../shared/find-session.js";
import type { Io } from "../shared/io.js";
import { findNewerOpenClaw } from "../shared/newer-openclaw.js";
import { type StoreOptions, UsageError } from "../shared/options.js";
import { counted, formatBytes, formatCount, print, printJson, table, warn } from "../shared/output.js";
import { modelOf, windowOf } from "../shared/row-model.js";
import { loadSettings } from "../shared/settings.js";
import { type Store, withStore, withStores } from "../shared/stores.js";
import { formatUsage, type ListedSession, listedSession, sessionTable } from "./rows.js";

interface StoreStatus {
  agentId: string;
  path: string;
  configPath: string | null;
  count: number;
  logs: { count: number; bytes: number };
  recent: ListedSession[];
}

const RECENT = 5;

export async function showStatus(io: Io, key: string | undefined, options: StoreOptions): Promise<void> {
  if (key !== undefined && options.allAgents) throw new UsageError("Give a key or --all-agents, not both.");
  const settings = await loadSettings(io, options.config);
  const newer = await findNewerOpenClaw(io, options, settings);
  if (newer) warn(io, newer.advice);
  if (key !== undefined)
    return withStore(io, { ...options, settings }, (store) => showSession(io, store, key, options));
  const stores = await withStores(io, { ...options, settings }, (opened) => Promise.all(opened.map(statusOf)));
  if (options.json) return printJson(io, options.allAgents ? { allAgents: true, stores } : stores[0]);
  print(io, stores.map(describe).join("\n\n") || "No agent has a store.");
}

async function statusOf(store: Store): Promise<StoreStatus> {
  const { storage } = store;
  const logs = { count: 0, bytes: 0 };
  for await (const { bytes } of eachLog(storage)) {
    logs.count += 1;
    logs.bytes += bytes;
  }
  return {
    agentId: store.agentId,
    path: store.path,
    configPath: store.configPath ?? null,
    count: await storage.countRows({}),
    logs,
    recent: (await storage.findRows({ limit: RECENT })).map((found) => listedSession(store, found, Date.now())),
  };
}

function describe({ agentId, path, configPath, count, logs, recent }: StoreStatus): string {
  const facts = table([
    ["Agent", agentId],
    ["Store", path],
    ["Config", configPath ?? "none, so the defaults apply"],
    ["Sessions", formatCount(count)],
    ["Transcripts", `${formatCount(logs.count)} with archives, ${formatBytes(logs.bytes)}`],
  ]);
  return `${facts}\n\n${count > 0 ? sessionTable(recent, {}) : "No sessions. To look elsewhere, add --store."}`;
}

async function showSession(io: Io, store: Store, name: string, { json }: StoreOptions): Promise<void> {
  const { key, row } = await findSession(store, name);
  const manager = await store.manager({ model: modelOf(row, store.windows) });
  const status = await manager.open({ key }).status({ signal: io.signal });
  const windowAssumed = windowOf(row, store.windows) === undefined;
  if (json) return printJson(io, { agentId: store.agentId, path: store.path, ...status, windowAssumed });
  const facts = table([
    ["Key", key],
    ["Store", store.path],
    ["Transcript", status.transcript],
    ["Model", status.model],
    ["Tokens", formatUsage(status.tokens, status.contextWindow) + (windowAssumed ? ", window assumed" : "")],
    ["Compacts above", formatCount(status.threshold)],
    ["In context", `${counted(status.messageCount, "message")}, ${counted(status.pins.length, "pin")}`],
    ["Compactions", `${status.compactionCount}${status.provisional ? ", the last one provisional" : ""}`],
  ]);
  print(io, facts);
}
