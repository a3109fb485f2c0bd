import { LRUCache } from "lru-cache";
import { Conversation, type SmallState } from "./conversation.js";

const CACHE_BYTES = 28 * 1024 * 1024;
const NEWCOMER_BYTES = 4 * 1024 * 1024;
/** Few enough that those which do not come back are gone before V8 takes them for lasting. */
const MOST_NEWCOMERS = 8;
/** Charged for every entry, which also bounds their number. */
const ENTRY_BYTES = 8192;

function weightOf(kept: Conversation | SmallState): number {
  const log = kept instanceof Conversation ? kept.log : undefined;
  return ENTRY_BYTES + (log?.weight ?? 0) + (kept.lastFrame?.system?.length ?? 0);
}

/**
 * The conversations that are not in use, bounded by bytes. A transcript stays for long only once its conversation has
 * come back. More sessions than fit would otherwise push each other out unused, and memory would grow with that garbage.
 */
export class IdleCache {
  private readonly settled = new LRUCache<string, Conversation | SmallState>({
    maxSize: CACHE_BYTES,
    sizeCalculation: weightOf,
  });
  private readonly newcomers = new LRUCache<string, Conversation>({
    max: MOST_NEWCOMERS,
    maxSize: NEWCOMER_BYTES,
    sizeCalculation: weightOf,
    dispose: (conversation, key, reason) => {
      if (reason !== "evict") return;
      // Garbage that V8 has yet to find can still point to the conversation.
      conversation.log = undefined;
      this.settled.set(key, conversation.smallState);
    },
  });

  take(key: string): Conversation | SmallState | undefined {
    const cache = this.newcomers.has(key) ? this.newcomers : this.settled;
    const kept = cache.peek(key);
    cache.delete(key);
    return kept;
  }

  keep(conversation: Conversation, hasComeBack: boolean): void {
    const isNewcomer = !hasComeBack && weightOf(conversation) <= NEWCOMER_BYTES;
    (isNewcomer ? this.newcomers : this.settled).set(conversation.key, conversation);
  }

  clear(): void {
    this.newcomers.clear();
    this.settled.clear();
  }
}
