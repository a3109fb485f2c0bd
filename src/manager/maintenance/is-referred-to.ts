import { setImmediate, setTimeout } from "node:timers/promises";
import { memoByIdentity } from "../../shared/memo.js";
import type { Storage } from "../../storage/storage.js";
import { referredToAmong } from "../../store/maintenance/log-class.js";

/** While calls come in crowds, each listing is followed by a pause this many times as long. */
const PAUSE_PER_LISTING = 4;
/** Callers wait with their keys locked, so a storage that stalled once must not stall them four times over. */
const LONGEST_PAUSE_MS = 250;

/** Answers with one look at every row for all the calls that came before that look began. */
class Listings {
  private next: { names: string[]; referredTo: Promise<Set<string>> } | undefined;
  private restUntil = 0;

  constructor(private readonly storage: Storage) {}

  async isReferredTo(name: string): Promise<boolean> {
    const names = this.next?.names ?? [];
    this.next ??= { names, referredTo: this.listSoon(names) };
    names.push(name);
    return (await this.next.referredTo).has(name);
  }

  private async listSoon(names: readonly string[]): Promise<Set<string>> {
    const rest = this.restUntil - performance.now();
    await (rest > 0 ? setTimeout(rest) : setImmediate());
    this.next = undefined;
    const startedAt = performance.now();
    const rows = (await this.storage.listRows()).map(([, row]) => row);
    const referredTo = new Set(referredToAmong(names, rows));
    const endedAt = performance.now();
    const pause = Math.min((endedAt - startedAt) * PAUSE_PER_LISTING, LONGEST_PAUSE_MS);
    this.restUntil = names.length > 1 ? endedAt + pause : 0;
    return referredTo;
  }
}

const listingsOf = memoByIdentity((storage: Storage) => new Listings(storage));

/** Whether any row refers to a log. */
export function isReferredTo(storage: Storage, name: string): Promise<boolean> {
  return listingsOf(storage).isReferredTo(name);
}
