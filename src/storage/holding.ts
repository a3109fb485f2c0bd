import type { Lock } from "./storage.js";

/** Releases a lock after `work`, however that ends. */
export async function holding<T>(lock: Lock, work: (lock: Lock) => Promise<T>): Promise<T> {
  try {
    return await work(lock);
  } finally {
    await lock.release();
  }
}
