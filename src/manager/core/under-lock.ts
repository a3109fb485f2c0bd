import { hasCode } from "../../shared/error.js";
import { holding } from "../../storage/holding.js";
import type { Lock } from "../../storage/storage.js";
import type { Runtime } from "./runtime.js";

type Work<T> = (lock: Lock) => Promise<T>;

/** Waits for a key's lock, as long as a turn would. */
export async function underLock<T>(
  { storage, config }: Runtime,
  key: string,
  signal: AbortSignal | undefined,
  work: Work<T>,
): Promise<T> {
  const { acquireTimeoutMs, staleMs } = config.session.writeLock;
  return holding(await storage.lock(key, { acquireTimeoutMs, staleMs, signal }), work);
}

/** Tries a key's lock once, and gives `undefined` if someone has it. */
export async function ifUnlocked<T>({ storage, config }: Runtime, key: string, work: Work<T>): Promise<T | undefined> {
  const { staleMs } = config.session.writeLock;
  const lock = await storage.lock(key, { acquireTimeoutMs: 0, staleMs }).catch((error) => {
    if (!hasCode(error, "SESSION_BUSY")) throw error;
  });
  return lock ? holding(lock, work) : undefined;
}
