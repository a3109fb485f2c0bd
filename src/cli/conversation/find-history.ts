import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { findLog } from "../../conversation/find-log.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { hasCode, ThreadkeepError } from "../../shared/error.js";
import { isLogName } from "../../storage/files/names.js";
import { eachLog, eachRow } from "../../storage/pages.js";
import type { LogQuery, Storage } from "../../storage/storage.js";
import { TAG } from "../../store/tags.js";
import { type FoundSession, findSession } from "../shared/find-session.js";
import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { expandPath } from "../shared/settings.js";
import { type Store, withStore } from "../shared/stores.js";
import { unarchivedName } from "../shared/transcripts.js";

/** A session and its latest transcript. That of an archive has a row with only its id. */
export interface FoundHistory extends FoundSession {
  storage: Storage;
  log: string;
}

const isArchive = (name: string): boolean => unarchivedName(name) !== name && !name.includes(".inbox.jsonl.");
const archivedAt = (name: string): string => name.replace(/^.*\.(?:reset|deleted)\./, "");

/** Finds a session or else an archive, and closes its store after `work`. */
export async function withHistory<T>(
  io: Io,
  name: string,
  options: StoreOptions,
  work: (found: FoundHistory) => Promise<T>,
): Promise<T> {
  const path = expandPath(name, io);
  const isFile = isArchive(name) && (await stat(path).catch(() => undefined))?.isFile();
  return withStore(io, isFile ? { ...options, store: dirname(path) } : options, async (store) =>
    work(await findHistory(store, isFile ? basename(path) : name)),
  );
}

async function findHistory(store: Store, name: string): Promise<FoundHistory> {
  const { storage } = store;
  if (isArchive(name) && isLogName(name) && (await storage.statLog(name))) return describe(storage, name);
  try {
    const { key, row } = await findSession(store, name);
    return { storage, key, row, log: (await findLog(storage, row, key)).name };
  } catch (error) {
    if (!hasCode(error, "INVALID_TARGET")) throw error;
    // The end of several live keys names no archive either.
    for await (const [key] of eachRow(storage)) if (key.endsWith(`:${name}`)) throw error;
    const archive =
      (await findArchive(storage, name, { tag: TAG.key(name) })) ??
      (await findArchive(storage, name, { prefix: name })) ??
      (await findArchive(storage, name, {}));
    if (!archive) throw error;
    return archive;
  }
}

/** Among some logs, by its session id or, for a key that has no session now, that key's latest. */
async function findArchive(storage: Storage, name: string, among: LogQuery): Promise<FoundHistory | undefined> {
  const logs: string[] = [];
  for await (const log of eachLog(storage, among)) if (isArchive(log.name)) logs.push(log.name);
  const byEnd = new Map<string, FoundHistory>();
  for (const log of logs.sort((a, b) => archivedAt(b).localeCompare(archivedAt(a)))) {
    const found = await describe(storage, log);
    if (found.row.sessionId === name || found.key === name) return found;
    if (among.prefix === undefined && found.key.endsWith(`:${name}`) && !byEnd.has(found.key))
      byEnd.set(found.key, found);
  }
  if (byEnd.size <= 1) return [...byEnd.values()][0];
  const keys = [...byEnd.keys()].slice(0, 5).join(" or ");
  throw new ThreadkeepError("INVALID_TARGET", `${byEnd.size} archived keys end in "${name}". Did you mean ${keys}?`);
}

async function describe(storage: Storage, log: string): Promise<FoundHistory> {
  const { header } = await TranscriptReader.open(storage, log, () => {});
  const sessionId = typeof header?.id === "string" ? header.id : basename(unarchivedName(log), ".jsonl");
  const key = header?.threadkeep?.key;
  // Without its row, nothing shows that another program's parent transcript was this session's own.
  const row = { sessionId, updatedAt: 0, forkedFromParent: true };
  return { storage, log, key: typeof key === "string" ? key : log, row };
}
