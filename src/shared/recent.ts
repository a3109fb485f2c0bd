import { LRUCache } from "lru-cache";
import { lazy } from "./memo.js";

/**
 * A map of the `most` names that were used last. It is made when first needed and grows as it fills, since a manager
 * may be made for a single request.
 */
export function recentOf<V extends {}>(most: number): () => LRUCache<string, V> {
  return lazy(() => new LRUCache<string, V>({ maxSize: most, sizeCalculation: () => 1 }));
}
