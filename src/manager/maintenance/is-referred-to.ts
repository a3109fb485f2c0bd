import { setImmediate } from "node:timers/promises";
import type { Storage } from "../../storage/storage.js";
import { referredToAmong } from "../../store/maintenance/log-class.js";

/** The logs that the next listing is for, and those of them that it will find a row for. */
interface Listing {
  names: string[];
  referredTo: Promise<string[]>;
}

const pending = new WeakMap<Storage, Listing>();

/** Whether any row refers to a log. That takes a look at every row, so calls share a listing that has yet to begin. */
export async function isReferredTo(storage: Storage, name: string): Promise<boolean> {
  const listing = pending.get(storage) ?? listSoon(storage);
  listing.names.push(name);
  return (await listing.referredTo).includes(name);
}

function listSoon(storage: Storage): Listing {
  const names: string[] = [];
  const referredTo = setImmediate().then(async () => {
    pending.delete(storage);
    const rows = (await storage.listRows()).map((keyed) => keyed[1]);
    return referredToAmong(names, rows);
  });
  const listing = { names, referredTo };
  pending.set(storage, listing);
  return listing;
}
