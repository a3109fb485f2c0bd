import type { Lock } from "./storage.js";

/** Releases a lock after `work`, however that ends. */
export async function holding<Held extends Lock, T>(lock: Held, work: (lock: Held) => Promise<T>): Promise<T> {
  try {
    return await work(lock);
  } finally {
    await lock.release();
  }
}
