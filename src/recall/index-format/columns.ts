import type { Pace } from "../../shared/pacer.js";
import type { Source } from "../corpus.js";
import { passagesOf } from "../passages.js";
import { fingerprintOf } from "./fingerprint.js";
import { type Column, joined, type Layout, namesIn } from "./packing.js";
import { type TermTable, tableOf } from "./term-table.js";

/** Each has a value for every message. None holds text. */
interface OfMessages {
  /** The fingerprints of their ids. */
  ids: Float64Array;
  /** The position of its line, and of the next, or 0 if it was the last. */
  positions: Float64Array;
  nexts: Float64Array;
  digests: Uint32Array;
  minutes: Uint32Array;
  /** How many passages it has. */
  sizes: Uint32Array;
  /** Narrows down a search by the start of an id. */
  initials: Uint16Array;
}

interface OfPassages {
  starts: Uint32Array;
  ends: Uint32Array;
  lengths: Uint16Array;
  traits: Uint8Array;
}

/** What the index knows of a run of messages, besides their terms. */
export type Columns = OfMessages & OfPassages;

const OF_PASSAGES: Layout<OfPassages> = {
  starts: Uint32Array,
  ends: Uint32Array,
  lengths: Uint16Array,
  traits: Uint8Array,
};

export const COLUMNS: Layout<Columns> = {
  ids: Float64Array,
  positions: Float64Array,
  nexts: Float64Array,
  digests: Uint32Array,
  minutes: Uint32Array,
  sizes: Uint32Array,
  initials: Uint16Array,
  ...OF_PASSAGES,
};

/** How much of an id is needed to look for it. */
export const LEAST_PREFIX = 4;

export const initialsOf = (id: string): number => fingerprintOf(id.slice(0, LEAST_PREFIX).toLowerCase()) & 0xffff;

/** The same for messages with the same searched text. */
export const digestOf = (text: string): number => fingerprintOf(text) >>> 0;

const byColumn = <T>(make: (name: keyof Columns) => T): Record<keyof Columns, T> =>
  Object.fromEntries(namesIn(COLUMNS).map((name) => [name, make(name)])) as Record<keyof Columns, T>;

export function firstMessagesOf(columns: Columns, count: number): Columns {
  if (count >= columns.ids.length) return columns;
  const passages = columns.sizes.subarray(count).reduce((left, size) => left - size, columns.lengths.length);
  return byColumn((name) => columns[name].subarray(0, name in OF_PASSAGES ? passages : count)) as Columns;
}

export function joinedColumns(all: readonly Columns[]): Columns {
  const parts = (name: keyof Columns): Column[] => all.map((columns) => columns[name]);
  return byColumn((name) => joined<Column>(COLUMNS[name], parts(name))) as Columns;
}

/** Analyses messages, oldest first. */
export class ColumnsBuilder {
  private readonly values = byColumn((): number[] => []);
  private readonly lists = new Map<string, number[]>();

  add(id: string, position: number, next: number, source: Source | undefined): void {
    const { values, lists } = this;
    const passages = source?.text ? passagesOf(source) : [];
    values.ids.push(fingerprintOf(id));
    values.positions.push(position);
    values.nexts.push(next);
    values.digests.push(digestOf(source?.text ?? ""));
    values.minutes.push(Math.max(0, (source?.time ?? 0) / 60_000));
    values.sizes.push(passages.length);
    values.initials.push(initialsOf(id));
    for (const { start, end, length, traits, terms } of passages) {
      const passage = values.starts.push(start) - 1;
      values.ends.push(end);
      values.lengths.push(length);
      values.traits.push(traits);
      terms.forEach((count, term) => {
        const list = lists.get(term);
        if (list) list.push(passage, count);
        else lists.set(term, [passage, count]);
      });
    }
  }

  async finish(pace: Pace): Promise<{ columns: Columns; table: TermTable }> {
    const columns = byColumn((name) => {
      const column = new COLUMNS[name](this.values[name].length);
      column.set(this.values[name]);
      return column;
    });
    return { columns: columns as Columns, table: await tableOf(this.lists, pace) };
  }
}
