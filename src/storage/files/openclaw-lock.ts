import { memoLatest } from "../../shared/memo.js";
import { pause, pollDelay } from "../pause.js";
import type { LockOptions } from "../storage.js";
import type { Folder } from "./folder.js";
import { MAX_LOCK_BYTES } from "./lock-file.js";
import { busy } from "./locks.js";
import { parseObject } from "./parse-object.js";
import { isPid } from "./pid.js";
import { isRunning } from "./processes.js";

const DEFAULTS: LockOptions = { acquireTimeoutMs: 60_000, staleMs: 1_800_000 };
/** How long OpenClaw respects a lock that names no pid. */
const UNSIGNED_MS = 30_000;

/** Every append asks, and a newly joined name would have to be copied and hashed each time. */
const lockNameOf = memoLatest((log: string) => `${log}.lock`);

/** Whether a live OpenClaw holds the transcript. A dead one's lock is ignored, and left for OpenClaw to remove. */
export function isHeldByOpenClaw(folder: Folder, log: string, { staleMs }: LockOptions = DEFAULTS): boolean {
  const stat = folder.stat(lockNameOf(log));
  if (!stat) return false;
  const age = Date.now() - stat.modifiedAt;
  const owner = parseObject(folder.readText(lockNameOf(log), MAX_LOCK_BYTES) ?? "");
  if (!owner || !isPid(owner.pid)) return age < Math.min(UNSIGNED_MS, staleMs);
  // Without a start time, age is the only sign of a reused pid.
  return isRunning(owner.pid, owner.starttime) && (typeof owner.starttime === "number" || age < staleMs);
}

export async function waitForOpenClaw(folder: Folder, log: string, options: LockOptions = DEFAULTS): Promise<void> {
  const { acquireTimeoutMs, signal } = options;
  const startedAt = performance.now();
  while (isHeldByOpenClaw(folder, log, options)) {
    const waited = performance.now() - startedAt;
    if (waited >= acquireTimeoutMs) throw busy(`the transcript ${log}`, folder.path(lockNameOf(log)), acquireTimeoutMs);
    await pause(pollDelay(waited), signal);
  }
}
