import { TAG } from "../../store/tags.js";
import { holding } from "../holding.js";
import { removeAbandoned } from "./abandoned.js";
import { clearCopy, damagedCopies } from "./damaged-copies.js";
import type { Folder } from "./folder.js";
import type { Locks } from "./locks.js";
import type { LogFinder } from "./log-finder.js";
import { STORE_LOCK } from "./names.js";
import { LOCK_LIMITS, type RowStore } from "./row-store.js";

/** Clears deleted rows and logs out of the journal, the copies of a damaged store and temporary files. */
export async function purge(folder: Folder, locks: Locks, rows: RowStore, logs: LogFinder): Promise<void> {
  await rows.fold();
  for (const name of await damagedCopies(folder)) {
    // Without the lock, a slower purge could put back what a quicker one has cleared.
    await holding(await locks.acquire(STORE_LOCK, "the store", LOCK_LIMITS), (lock) => {
      const isKnown = async (key: string | undefined, sessionIds: string[]): Promise<boolean> => {
        if (key !== undefined && rows.get(key)) return true;
        lock.renew();
        const queries = [...sessionIds.map((id) => ({ prefix: `${id}.` })), ...(key ? [{ tag: TAG.key(key) }] : [])];
        for (const query of queries) if ((await logs.find({ ...query, limit: 1 })).length > 0) return true;
        return false;
      };
      return clearCopy(folder, name, isKnown, () => lock.renew());
    });
  }
  await removeAbandoned(folder);
}
