import { recentOf } from "../../shared/recent.js";

export type How = "deleted" | "erased";
const REMEMBERED = 10_000;

/** The keys that this manager has deleted or erased of late. `open` reads nothing, so only this can date a handle. */
export class Endings {
  /** Grows with each ending. */
  count = 0;
  private readonly latest = recentOf<number>(REMEMBERED);

  note(how: How, key: string): void {
    this.latest().set(`${how} ${key}`, ++this.count);
  }

  since(count: number, how: How, key: string): boolean {
    return this.count > count && (this.latest().get(`${how} ${key}`) ?? 0) > count;
  }
}
