import { type OneAtATime, oneAtATime, severalAtOnce } from "../shared/concurrency.js";
import { hasCode, messageOf, ThreadkeepError } from "../shared/error.js";
import { isSameJson } from "../shared/json.js";
import { allowManyListeners } from "../shared/platform/host.js";
import { logNamesFor } from "../store/log-names.js";
import { inboxLogName, pendingOf } from "../store/pending.js";
import type { SessionEntry } from "../store/session-entry.js";
import { isDerivedName } from "../transcript/log-name.js";
import { Conflict, copyLog, type LogCopying } from "./copy-log.js";
import { holding } from "./holding.js";
import type { Lock, LockOptions, Storage } from "./storage.js";

/** The options of `copySessions`. */
export interface CopyOptions {
  /** Replace rows and logs that differ in the destination. A log that would lose lines is kept as a `.bak` archive. */
  overwrite?: boolean;
  /** How long to wait for a key that is in a turn. One minute by default. */
  acquireTimeoutMs?: number;
  signal?: AbortSignal;
}

/** What `copySessions` did with each key. */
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

interface Job extends LogCopying {
  limits: LockOptions;
  /** Rows can share a transcript, as a cron job and its latest run do. */
  perLog: OneAtATime;
}

/** A copy takes no lock away from a live holder, however slow. */
const NEVER_STALE = Number.MAX_SAFE_INTEGER;
/** Enough to overlap the waits for the disk or the server. With more, each key would stay locked for longer. */
const AT_ONCE = 32;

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
  const { overwrite, acquireTimeoutMs = 60_000 } = options;
  // Node warns of a leak when many listen to one signal, so they get a signal of their own.
  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  allowManyListeners(signal);
  signal.throwIfAborted();
  const limits = { acquireTimeoutMs, staleMs: NEVER_STALE, signal };
  const job: Job = { from, to, overwrite: overwrite === true, signal, limits, perLog: oneAtATime() };
  const outcomes = [...(await copyKeys(job)), ...(await copyOtherLogs(job))];
  return {
    copied: outcomes.flatMap(({ copied }) => copied),
    unchanged: outcomes.flatMap(({ unchanged }) => unchanged),
    logs: outcomes.flatMap(({ logs }) => logs),
    skipped: outcomes.flatMap(({ skipped }) => skipped),
  };
}

async function copyKeys(job: Job): Promise<CopyReport[]> {
  const { from, to, limits } = job;
  return severalAtOnce(await from.listRows(), AT_ONCE, ([key]) =>
    orSkip(job, { key }, async (outcome) =>
      holding(await from.lock(key, limits), async () =>
        holding(await to.lock(key, limits), (lock) => copyKey(job, key, lock, outcome)),
      ),
    ),
  );
}

async function copyKey(job: Job, key: string, lock: Lock, outcome: CopyReport): Promise<void> {
  const { from, to, overwrite, perLog } = job;
  const row = await from.getRow(key);
  if (!row) return;
  const replace = (present: SessionEntry | undefined): SessionEntry => {
    if (!present || overwrite || isSameJson(present, row)) return row;
    throw new Conflict(`${to.locate()} has a different row for this key.`);
  };
  const present = await to.getRow(key);
  replace(present);
  for (const name of transcriptsOf(key, row))
    if (await perLog(name, () => copyLog(job, name, lock))) outcome.logs.push(name);
  const isChanged = outcome.logs.length > 0 || !isSameJson(present, row);
  // Rows also change outside their key's lock, so the check is made again as part of the write.
  if (isChanged) await to.updateRow(key, replace, { lock, durable: true });
  (isChanged ? outcome.copied : outcome.unchanged).push(key);
}

/** Predecessors and archives. One that is a key's transcript in the destination is written under that key's lock. */
async function copyOtherLogs(job: Job): Promise<CopyReport[]> {
  const { from, to, limits } = job;
  const logs = await from.listLogs();
  const [current, usedThere] = [await keysByTranscript(from), await keysByTranscript(to)];
  const others = logs.filter(({ name }) => !current.has(name) && !isDerivedName(name));
  const perKey = oneAtATime();
  return severalAtOnce(others, AT_ONCE, ({ name }) =>
    orSkip(job, { log: name }, async (outcome) => {
      const key = usedThere.get(name);
      const copy = (lock?: Lock): Promise<boolean> => copyLog(job, name, lock);
      const wrote = key === undefined ? copy() : perKey(key, async () => holding(await to.lock(key, limits), copy));
      if (await wrote) outcome.logs.push(name);
    }),
  );
}

/** The report on one key or log, which `copy` fills in. */
async function orSkip(
  { signal }: Job,
  subject: { key: string } | { log: string },
  copy: (outcome: CopyReport) => Promise<void>,
): Promise<CopyReport> {
  const outcome: CopyReport = { copied: [], unchanged: [], logs: [], skipped: [] };
  try {
    signal.throwIfAborted();
    await copy(outcome);
  } catch (error) {
    const isInvalid = hasCode(error, "UNSAFE_ID") || hasCode(error, "LIMIT_EXCEEDED");
    const reason =
      error instanceof Conflict ? "conflict" : hasCode(error, "SESSION_BUSY") ? "busy" : isInvalid && "invalid";
    if (!reason) throw error;
    outcome.skipped.push({ ...subject, reason, message: messageOf(error) });
  }
  return outcome;
}

function transcriptsOf(key: string, row: SessionEntry): string[] {
  return [...logNamesFor(key, row).names, ...pendingOf(row).inbox.map(inboxLogName)];
}

async function keysByTranscript(storage: Storage): Promise<Map<string, string>> {
  const keys = new Map<string, string>();
  for (const [key, row] of await storage.listRows()) {
    try {
      for (const name of transcriptsOf(key, row)) keys.set(name, key);
    } catch {
      // A row with an unsafe id names no transcript.
    }
  }
  return keys;
}
