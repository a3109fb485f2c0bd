import { sep } from "node:path";
import { ThreadkeepError } from "../../shared/error.js";
import { eachRow } from "../../storage/pages.js";
import { parseSessionKey } from "../../store/parse-key.js";
import { EXIT, type Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { counted, print, printJson, safeLine, warn, withProgress } from "../shared/output.js";
import { type Store, withStore } from "../shared/stores.js";
import { removeSessions } from "./remove-sessions.js";

/** Each holds a lock meanwhile, and a crash can leave this many transcripts without a row and not yet archived. */
const BATCH = 200;

interface Outcome {
  deleted: string[];
  failed: Array<{ key: string; code: string; message: string }>;
}

export function deleteAgent(io: Io, options: StoreOptions & { dryRun?: boolean }): Promise<void> {
  const { dryRun = false } = options;
  return withStore(io, options, async (store) => {
    const keys = await keysOfAgent(store);
    const { deleted, failed }: Outcome = dryRun ? { deleted: keys, failed: [] } : await deleteKeys(io, store, keys);
    for (const { key, code, message } of failed) warn(io, `${code}: ${key} was not archived. ${message}`);
    if (failed.length > 0) io.exitCode = EXIT.failure;
    const { agentId, path } = store;
    if (options.json) return printJson(io, { agentId, storePath: path, dryRun, deleted, failed });
    if (dryRun) for (const key of deleted) print(io, safeLine(key));
    const verb = dryRun ? "Would archive" : "Archived";
    print(io, `${verb} ${counted(deleted.length, "session")} of ${agentId} in ${safeLine(path)}`);
  });
}

async function deleteKeys(io: Io, store: Store, keys: string[]): Promise<Outcome> {
  const { acquireTimeoutMs, staleMs } = (await store.config()).session.writeLock;
  const outcome: Outcome = { deleted: [], failed: [] };
  await withProgress(io, "Archiving", async (update) => {
    for (let done = 0; done < keys.length; done += BATCH) {
      const batch = keys.slice(done, done + BATCH);
      update(`Archiving ${done + 1} of ${keys.length}: ${batch[0]}`);
      const failures = await removeSessions(store.storage, batch, { acquireTimeoutMs, staleMs, signal: io.signal });
      for (const key of batch) {
        const error = failures.get(key);
        if (!failures.has(key)) outcome.deleted.push(key);
        else if (error instanceof ThreadkeepError)
          outcome.failed.push({ key, code: error.code, message: error.message });
        else throw error;
      }
    }
  });
  return outcome;
}

/** Agents can share a folder. Keys that name no agent, as a cron job's, go only if the store is this agent's alone. */
async function keysOfAgent({ storage, agentId, dir, path }: Store): Promise<string[]> {
  const rows: Array<{ key: string; owner: string | undefined }> = [];
  for await (const [key] of eachRow(storage)) rows.push({ key, owner: parseSessionKey(key).agentId?.toLowerCase() });
  const owners = new Set(rows.flatMap(({ owner }) => owner ?? []));
  const isNamedForIt = dir === undefined || dir.split(sep).includes(agentId);
  const isAlone = owners.size === 0 ? isNamedForIt : owners.size === 1 && owners.has(agentId);
  const keys = rows.filter(({ owner }) => isAlone || owner === agentId).map(({ key }) => key);
  if (keys.length > 0 || rows.length === 0) return keys;
  const others = owners.size > 0 ? ` Its agents are: ${[...owners].join(", ")}.` : "";
  throw new ThreadkeepError("INVALID_ARGUMENT", `No key in ${path} names the agent "${agentId}".${others}`);
}
