import { LRUCache } from "lru-cache";

type How = "deleted" | "erased";
const REMEMBERED = 10_000;

/** The keys that this manager has deleted or erased of late. `open` reads nothing, so only this can date a handle. */
export class Endings {
  /** Grows with each ending. */
  count = 0;
  private readonly latest = new LRUCache<string, { count: number; at: number }>({
    maxSize: REMEMBERED,
    sizeCalculation: () => 1,
  });

  constructor(private readonly now: () => number) {}

  note(how: How, key: string): void {
    this.latest.set(`${how} ${key}`, { count: ++this.count, at: this.now() });
  }

  since(count: number, how: How, key: string): boolean {
    return this.count > count && (this.latest.get(`${how} ${key}`)?.count ?? 0) > count;
  }

  isRecent(key: string, withinMs: number): boolean {
    const endings = [this.latest.get(`deleted ${key}`), this.latest.get(`erased ${key}`)];
    return endings.some((ending) => ending && this.now() - ending.at < withinMs);
  }
}
