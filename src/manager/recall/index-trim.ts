import { sumOf } from "../../shared/numbers.js";
import { pacer } from "../../shared/pacer.js";
import type { Lock } from "../../storage/storage.js";
import { indexLockOf, liveNameOf } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { underLock } from "../core/under-lock.js";
import { loadIndex, saveIndex } from "./index-store.js";
import { LEAST_STORED_CHARS } from "./out-of-view.js";
import { withoutFirst } from "./shards.js";
import { EMPTY, messageCount } from "./snapshot.js";

/**
 * Takes deleted transcripts out of a key's stored index, with all before them, which nothing leads to any more.
 * It gives false, and changes nothing, if what is left is not worth keeping.
 */
export async function trimIndex(
  runtime: Runtime,
  key: string,
  deleted: readonly string[],
  applies: boolean,
): Promise<boolean> {
  const gone = new Set(deleted.map(liveNameOf));
  const trim = async (lock?: Lock): Promise<boolean> => {
    const whole = await loadIndex(runtime, key, EMPTY);
    const kept = whole.logs.slice(whole.logs.findLastIndex(({ info }) => gone.has(liveNameOf(info.name))) + 1);
    const count = kept[0]?.first ?? Infinity;
    if (count >= messageCount(whole.segments) || sumOf(kept, ({ info }) => info.bytes) < LEAST_STORED_CHARS)
      return false;
    if (!lock) return true;
    const pace = pacer(undefined);
    const logs = kept.map((log) => ({ ...log, first: log.first - count }));
    const segments = await withoutFirst(runtime, whole.segments, count, pace);
    await saveIndex(runtime, key, { ...whole, logs, segments }, { lock, pace });
    return true;
  };
  return applies ? underLock(runtime, indexLockOf(key), undefined, trim) : trim();
}
