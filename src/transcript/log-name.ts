import { ThreadkeepError } from "../shared/error.js";
import { hashOf } from "../shared/hash.js";
import { fileNameOf } from "../shared/text.js";

const SESSION_ID = /^[a-z0-9][a-z0-9._-]{0,127}$/i;
const NOT_A_TRANSCRIPT = /\.(checkpoint\.[0-9a-f-]{36}|trajectory)$/i;
/** A transcript in the store's own folder, and not an archive. */
export const LIVE_LOG = /^[^.\0][^\0]*\.jsonl$/;

export function isSafeSessionId(sessionId: unknown): boolean {
  return typeof sessionId === "string" && SESSION_ID.test(sessionId) && !NOT_A_TRANSCRIPT.test(sessionId);
}

export function checkSessionId(sessionId: unknown): void {
  if (isSafeSessionId(sessionId)) return;
  throw new ThreadkeepError(
    "UNSAFE_ID",
    `The session id ${JSON.stringify(sessionId)} cannot name a transcript in the store's folder. ` +
      "Use up to 128 letters, digits, dots, dashes and underscores, or reset the session.",
  );
}

/**
 * The log that a row names, if it names one, and the log that its id gives. Of `sessionFile` only the last part
 * counts, so that a copied folder uses its own files and never those of the original.
 */
export function logNamesOf({ sessionId, sessionFile }: { sessionId: string; sessionFile?: string }): {
  named?: string;
  derived: string;
} {
  checkSessionId(sessionId);
  const derived = `${sessionId}.jsonl`;
  if (typeof sessionFile !== "string") return { derived };
  const named = fileNameOf(sessionFile);
  const isOwn =
    named === sessionFile ||
    named.includes(sessionId) ||
    /agents[/\\][^/\\]+[/\\]sessions[/\\][^/\\]+$/.test(sessionFile);
  return isOwn && named !== derived && LIVE_LOG.test(named) ? { named, derived } : { derived };
}

export function archiveName(log: string, reason: "reset" | "deleted" | "bak", now: number): string {
  return `${log}.${reason}.${new Date(now).toISOString().replaceAll(":", "-")}`;
}

/** The name that an archive or a derived log had, or belongs to. */
export function liveNameOf(name: string): string {
  const end = name.indexOf(".jsonl.");
  return end < 0 ? name : name.slice(0, end + ".jsonl".length);
}

const RESUME_POINT = ".resume";

/** The log that spares a resume the reading of what is out of view. It is derived, and goes with its transcript. */
export const resumePointName = (log: string): string => log + RESUME_POINT;

const INDEX = ".jsonl.index";

/** Begins the names of the logs of a key's recall index. */
export const indexPrefixOf = (key: string): string => `recall-${hashOf(key)}`;

/** The manifest of that index, or one of its segments. */
export const indexLogName = (key: string, segment?: string): string =>
  indexPrefixOf(key) + (segment === undefined ? "" : `.${segment}`) + INDEX;

/** The lock under which that index is written or removed. */
export const indexLockOf = (key: string): string => `index:${hashOf(key)}`;

/** A log that can be made again from the transcripts, and so is neither copied nor exported. */
export const isDerivedName = (name: string): boolean => name.endsWith(`.jsonl${RESUME_POINT}`) || name.endsWith(INDEX);

/** Ends the name of a log that only says that something has gone. */
export const MARK = ".jsonl.mark";

/** Keeps an import from bringing back an erased session. Other programs' ids are random, so it tells of no one. */
export const erasedImportName = (sessionId: string): string => `erased-${hashOf(sessionId)}${MARK}`;

/** The name of a transcript that begins as a copy: a fork or a successor. */
export function copyName(sessionId: string, now: number): string {
  return `${new Date(now).toISOString().replace(/[:.]/g, "-")}_${sessionId}.jsonl`;
}

/** Whether a file's name holds a generated session id, which a stranger's file is unlikely to. */
export function isNamedForSession(name: string): boolean {
  return /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i.test(name);
}
