import { LRUCache } from "lru-cache";
import { lazy } from "../shared/memo.js";
import { Conversation, type SmallState } from "./conversation.js";

const CACHE_BYTES = 28 * 1024 * 1024;
const NEWCOMER_BYTES = 4 * 1024 * 1024;
/** Few enough that those which do not come back are gone before V8 takes them for lasting. */
const MOST_NEWCOMERS = 8;
/** A conversation above this would push most others out, so the large ones have room of their own. */
const LARGE_BYTES = CACHE_BYTES / 4;
const ALL_LARGE_BYTES = 128 * 1024 * 1024;
/** Charged for every entry, which also bounds their number. */
const ENTRY_BYTES = 8192;

interface Bounds {
  max?: number;
  maxSize: number;
  sizeCalculation(conversation: Conversation): number;
}

function weightOf(kept: Conversation | SmallState): number {
  const log = kept instanceof Conversation ? kept.log : undefined;
  return ENTRY_BYTES + (log?.weight ?? 0) + (kept.lastFrame?.system?.length ?? 0);
}

/**
 * The conversations that are not in use, bounded by bytes. A transcript stays for long only once its conversation has
 * come back. More sessions than fit would otherwise push each other out unused, and memory would grow with that garbage.
 */
export class IdleCache {
  /** Those below that have been made. A key is in one at most. */
  private readonly all: Array<Pick<LRUCache<string, Conversation | SmallState>, "has" | "peek" | "delete" | "clear">> =
    [];
  /** What is left of those whose transcripts had to go. */
  private readonly states = this.whenNeeded<SmallState>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (state) => Math.min(weightOf(state), LARGE_BYTES),
  });
  private readonly newcomers = this.shelf({ max: MOST_NEWCOMERS, maxSize: NEWCOMER_BYTES, sizeCalculation: weightOf });
  private readonly settled = this.shelf({ maxSize: CACHE_BYTES, sizeCalculation: weightOf });
  /** The latest two stay whatever their size. They were in memory a moment ago, and are the dearest to read again. */
  private readonly large = this.shelf({
    maxSize: ALL_LARGE_BYTES,
    sizeCalculation: (conversation) => Math.min(weightOf(conversation), ALL_LARGE_BYTES / 2),
  });

  /** The conversation, if all of it is kept. It does not count as a use. */
  peek(key: string): Conversation | undefined {
    const kept = this.all.find((one) => one.has(key))?.peek(key);
    return kept instanceof Conversation ? kept : undefined;
  }

  take(key: string): Conversation | SmallState | undefined {
    const cache = this.all.find((one) => one.has(key));
    const kept = cache?.peek(key);
    cache?.delete(key);
    return kept;
  }

  keep(conversation: Conversation, hasComeBack: boolean): void {
    const weight = weightOf(conversation);
    const isNewcomer = !hasComeBack && weight <= NEWCOMER_BYTES;
    const shelf = isNewcomer ? this.newcomers : weight > LARGE_BYTES ? this.large : this.settled;
    shelf().set(conversation.key, conversation);
  }

  clear(): void {
    for (const cache of this.all) cache.clear();
  }

  /** A manager that is made for one request uses only one of them. */
  private whenNeeded<V extends SmallState>(options: LRUCache.Options<string, V, unknown>): () => LRUCache<string, V> {
    return lazy(() => {
      const cache = new LRUCache(options);
      this.all.push(cache);
      return cache;
    });
  }

  private shelf(bounds: Bounds): () => LRUCache<string, Conversation> {
    return this.whenNeeded<Conversation>({
      ...bounds,
      dispose: (conversation, key, reason) => {
        if (reason !== "evict") return;
        // Garbage that V8 has yet to find can still point to the conversation.
        conversation.log = undefined;
        this.states().set(key, conversation.smallState);
      },
    });
  }
}
