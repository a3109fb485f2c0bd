import { ThreadkeepError } from "../../shared/error.js";
import { hashOf } from "../../shared/hash.js";
import { memoLatest } from "../../shared/memo.js";
import { byteLength } from "../../shared/platform/bytes.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { processId } from "../../shared/platform/host.js";
import { headOf } from "../../shared/text.js";

/** Every file that the storage keeps for itself has a name that starts with this one. */
export const STORE = "sessions.json";
export const JOURNAL = `${STORE}.journal`;
export const STORE_LOCK = `${STORE}.journal.lock`;

const NOT_A_LOG = /^sessions\.json(\.|$)|\.(lock|tmp)$|[. ]$/i;
const NOT_IN_A_NAME = /[/\\\p{Cc}\p{Cs}]/u;
const MAX_NAME_BYTES = 250;

export const keyLockName: (key: string) => string = memoLatest((key: string) => `${STORE}.${hashOf(key)}.lock`);

/** The store's lock or a key's, or a claim on one of them. */
export function isOwnLockName(name: string): boolean {
  return /^sessions\.json\.(journal|[0-9a-f]{32})\.lock(\.next|\.takeover)*$/.test(name);
}

/** OpenClaw's spelling, so that either of us clears away what the other left. */
export const newTempName = (): string => `${STORE}.${processId()}.${randomUUID()}.tmp`;

export const isTempName = (name: string): boolean => name.startsWith(`${STORE}.`) && name.endsWith(".tmp");

function isSafe(name: string): boolean {
  return name !== "" && byteLength(name) <= MAX_NAME_BYTES && !NOT_IN_A_NAME.test(name) && !NOT_A_LOG.test(name);
}

/** A transcript, an archive or copy of one, or a trajectory file. */
export function isLogName(name: string): boolean {
  return /\.jsonl(\.|$)|\.trajectory-path\.json(\.|$)/i.test(name) && isSafe(name);
}

const isSafeAgain = memoLatest(isSafe);

export function checkLogName(name: string): void {
  if (typeof name === "string" && isSafeAgain(name)) return;
  throw new ThreadkeepError(
    "UNSAFE_ID",
    `${JSON.stringify(headOf(String(name), 300))} cannot name a transcript. Use a plain file name of at most ` +
      `${MAX_NAME_BYTES} bytes that is not ${STORE}, a lock or a temporary file.`,
  );
}
