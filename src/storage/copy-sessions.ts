import { isDeepStrictEqual } from "node:util";
import { hasCode, messageOf, ThreadkeepError } from "../shared/error.js";
import type { SessionEntry } from "../store/session-entry.js";
import { archiveName, logNamesOf } from "../transcript/log-name.js";
import type { Lock, LockOptions, Storage } from "./storage.js";

export interface CopyOptions {
  /** Replace rows and logs that differ in the destination. A log that would lose lines is kept as a `.bak` archive. */
  overwrite?: boolean;
  /** How long to wait for a key that is in a turn. One minute by default. */
  acquireTimeoutMs?: number;
  signal?: AbortSignal;
}

export interface CopyReport {
  /** The keys whose row or transcript was written. */
  copied: string[];
  /** The keys that were there already, just as in the source. */
  unchanged: string[];
  /** Every log that was written: transcripts, predecessors and archives. */
  logs: string[];
  /** What was left out. The copy is complete when this is empty. */
  skipped: Array<{ key?: string; log?: string; reason: "conflict" | "busy" | "invalid"; message: string }>;
}

interface Job {
  from: Storage;
  to: Storage;
  overwrite: boolean;
  limits: LockOptions;
  report: CopyReport;
}

/** A copy takes no lock away from a live holder, however slow. */
const NEVER_STALE = Number.MAX_SAFE_INTEGER;

class Conflict extends Error {}

/**
 * Copies every session, with its predecessors and archives, and leaves the source as it is. Each key is copied under
 * its lock on both sides, transcript first, so a run that is interrupted can simply be repeated.
 */
export async function copySessions(from: Storage, to: Storage, options: CopyOptions = {}): Promise<CopyReport> {
  if (from === to || typeof from?.listRows !== "function" || typeof to?.listRows !== "function") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "copySessions needs two different storages, such as fileStorage({ dir }).",
    );
  }
  const { overwrite, acquireTimeoutMs = 60_000, signal } = options;
  const report: CopyReport = { copied: [], unchanged: [], logs: [], skipped: [] };
  const limits = { acquireTimeoutMs, staleMs: NEVER_STALE, signal };
  const job: Job = { from, to, overwrite: overwrite === true, limits, report };
  signal?.throwIfAborted();
  for (const [key] of await from.listRows()) await orSkip(job, { key }, () => copyKey(job, key));

  // A transcript in use is written only under its key's lock, on either side.
  const logs = await from.listLogs();
  const [current, usedThere] = [await keysByTranscript(from), await keysByTranscript(to)];
  for (const { name } of logs.filter((log) => !current.has(log.name))) {
    await orSkip(job, { log: name }, async () => {
      const key = usedThere.get(name);
      if (key === undefined) await copyLog(job, name);
      else await whileLocked(to.lock(key, limits), (lock) => copyLog(job, name, lock));
    });
  }
  return report;
}

async function orSkip(
  job: Job,
  subject: { key: string } | { log: string },
  copy: () => Promise<unknown>,
): Promise<void> {
  try {
    job.limits.signal?.throwIfAborted();
    await copy();
  } catch (error) {
    const isInvalid = hasCode(error, "UNSAFE_ID") || hasCode(error, "LIMIT_EXCEEDED");
    const reason =
      error instanceof Conflict ? "conflict" : hasCode(error, "SESSION_BUSY") ? "busy" : isInvalid && "invalid";
    if (!reason) throw error;
    job.report.skipped.push({ ...subject, reason, message: messageOf(error) });
  }
}

async function copyKey(job: Job, key: string): Promise<void> {
  const { from, to, overwrite, limits, report } = job;
  await whileLocked(from.lock(key, limits), () =>
    whileLocked(to.lock(key, limits), async (lock) => {
      const row = await from.getRow(key);
      if (!row) return;
      const replace = (present: SessionEntry | undefined): SessionEntry => {
        if (!present || overwrite || isDeepStrictEqual(present, row)) return row;
        throw new Conflict(`${to.locate()} has a different row for this key. Pass overwrite: true to replace it.`);
      };
      const present = await to.getRow(key);
      replace(present);
      let isChanged = !isDeepStrictEqual(present, row);
      for (const name of transcriptsOf(row)) if (await copyLog(job, name, lock)) isChanged = true;
      // Rows also change outside their key's lock, so the check is made again as part of the write.
      if (isChanged) await to.updateRow(key, replace, { lock, durable: true });
      (isChanged ? report.copied : report.unchanged).push(key);
    }),
  );
}

async function whileLocked(taking: Promise<Lock>, work: (lock: Lock) => Promise<unknown>): Promise<void> {
  const lock = await taking;
  await work(lock).finally(() => lock.release());
}

function transcriptsOf(row: SessionEntry): string[] {
  const { named, derived } = logNamesOf(row);
  return named ? [named, derived] : [derived];
}

async function keysByTranscript(storage: Storage): Promise<Map<string, string>> {
  const keys = new Map<string, string>();
  for (const [key, row] of await storage.listRows()) {
    try {
      for (const name of transcriptsOf(row)) keys.set(name, key);
    } catch {
      // A row with an unsafe id names no transcript.
    }
  }
  return keys;
}

/** Tells whether it wrote. */
async function copyLog(job: Job, name: string, lock?: Lock): Promise<boolean> {
  const { from, to, overwrite, limits, report } = job;
  if (!(await from.statLog(name))) return false;
  const state = (await to.statLog(name)) ? await compare(job, name) : "behind";
  if (state === "same") return false;
  if (state === "different") {
    if (!overwrite) throw new Conflict(`${to.locate(name)} has other lines. Pass overwrite: true to replace it.`);
    await to.writeLog(archiveName(name, "bak", Date.now()), linesOf(to, name, limits.signal), { lock });
  }
  await to.writeLog(name, linesOf(from, name, limits.signal), { lock });
  report.logs.push(name);
  return true;
}

/** A destination that is behind holds only the source's first lines, so replacing it loses nothing. */
async function compare({ from, to, limits }: Job, name: string): Promise<"same" | "behind" | "different"> {
  const source = linesOf(from, name, limits.signal);
  try {
    for await (const line of linesOf(to, name, limits.signal))
      if ((await source.next()).value !== line) return "different";
    return (await source.next()).done ? "same" : "behind";
  } finally {
    await source.return();
  }
}

async function* linesOf(storage: Storage, name: string, signal: AbortSignal | undefined): AsyncGenerator<string, void> {
  for await (const batch of storage.readLog(name)) {
    signal?.throwIfAborted();
    for (const { text } of batch) yield text;
  }
}
