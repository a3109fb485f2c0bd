import type { SessionEntry } from "../../store/session-entry.js";
import { rowTags } from "../../store/tags.js";
import { newestFirst, type Place } from "../rules.js";
import type { RowQuery } from "../storage.js";
import { isRow } from "./row-patch.js";
import type { Rows } from "./store-format.js";

interface Indexed extends Place {
  row: SessionEntry;
  tags: string[];
}

/** Beyond this many changes, making the lists anew is quicker than mending them. */
const MOST_MENDS = 1000;

/** Where the rows that come after a place begin. */
function firstAfter(sorted: readonly Indexed[], place: Place): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (newestFirst(sorted[middle] as Indexed, place) <= 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The rows in memory, by tag. An update only notes its key, and a list is sorted only once a query reads it. */
export class RowIndex {
  readonly #rows: Rows;
  readonly #changed: Set<string>;
  readonly #byKey = new Map<string, Indexed>();
  /** Every row is under `undefined`. */
  readonly #lists = new Map<string | undefined, Indexed[]>();
  readonly #sorted = new WeakSet<Indexed[]>();

  constructor(rows: Rows) {
    this.#rows = rows;
    this.#changed = new Set(rows.keys());
  }

  noteChange(key: string): void {
    if (this.#rows.has(key) || this.#byKey.has(key)) this.#changed.add(key);
    else this.#changed.delete(key);
  }

  find({ tags = [], limit = Infinity, after }: RowQuery): Array<[string, SessionEntry]> {
    const list = this.#shortestList(tags);
    if (!this.#sorted.has(list)) this.#sorted.add(list.sort(newestFirst));
    const found: Array<[string, SessionEntry]> = [];
    for (let at = after ? firstAfter(list, after) : 0; at < list.length && found.length < limit; at++) {
      const { key, row, tags: own } = list[at] as Indexed;
      if (tags.every((tag) => own.includes(tag))) found.push([key, row]);
    }
    return found;
  }

  count({ tags = [] }: RowQuery): number {
    return tags.length > 1 ? this.find({ tags }).length : this.#shortestList(tags).length;
  }

  #shortestList(tags: readonly string[]): Indexed[] {
    this.#catchUp();
    const lists = [undefined, ...tags].map((tag) => this.#lists.get(tag) ?? []);
    return lists.reduce((shortest, list) => (list.length <= shortest.length ? list : shortest));
  }

  #catchUp(): void {
    const mends = this.#changed.size <= MOST_MENDS;
    for (const key of this.#changed) {
      const [before, row] = [this.#byKey.get(key), this.#rows.get(key)];
      const after = isRow(row) && { key, updatedAt: row.updatedAt, row, tags: rowTags(key, row) };
      if (after) this.#byKey.set(key, after);
      else this.#byKey.delete(key);
      if (mends && before) this.#unlist(before);
      if (mends && after) this.#list(after);
    }
    this.#changed.clear();
    if (mends) return;
    this.#lists.clear();
    for (const indexed of this.#byKey.values()) this.#list(indexed);
  }

  #list(indexed: Indexed): void {
    for (const tag of [undefined, ...indexed.tags]) {
      const list = this.#lists.get(tag);
      if (!list) this.#lists.set(tag, [indexed]);
      else if (this.#sorted.has(list)) list.splice(firstAfter(list, indexed), 0, indexed);
      else list.push(indexed);
    }
  }

  #unlist(indexed: Indexed): void {
    for (const tag of [undefined, ...indexed.tags]) {
      const list = this.#lists.get(tag) ?? [];
      list.splice(this.#sorted.has(list) ? firstAfter(list, indexed) - 1 : list.indexOf(indexed), 1);
      if (list.length === 0) this.#lists.delete(tag);
    }
  }
}
