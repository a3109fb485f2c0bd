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

/** The columns that a look-up needs of every message. It needs the others only of its hits. */
export type Brief = Pick<Columns, "ids" | "minutes" | "sizes" | "lengths" | "traits">;

export const BRIEF: Layout<Brief> = {
  ids: Float64Array,
  minutes: Uint32Array,
  sizes: Uint32Array,
  lengths: Uint16Array,
  traits: Uint8Array,
};

export const briefOf = ({ ids, minutes, sizes, lengths, traits }: Columns): Brief => ({
  ids,
  minutes,
  sizes,
  lengths,
  traits,
});

/** Columns are stored in pages of this many messages. */
export const PAGE_MESSAGES = 64;

/** How much of an id is needed to look for it. */
export const LEAST_PREFIX = 4;

export const initialsOf = (id: string): number => fingerprintOf(id.slice(0, LEAST_PREFIX).toLowerCase()) & 0xffff;

/** The same for messages with the same searched text. */
export const digestOf = (text: string): number => fingerprintOf(text) >>> 0;

const byColumn = <T>(make: (name: keyof Columns) => T): Record<keyof Columns, T> =>
  Object.fromEntries(namesIn(COLUMNS).map((name) => [name, make(name)])) as Record<keyof Columns, T>;

/** How many passages some messages have. */
export function passagesIn({ sizes }: Brief, from: number, to: number): number {
  let passages = 0;
  for (let at = from; at < to; at++) passages += sizes[at] ?? 0;
  return passages;
}

/** Some of the messages. `start` is the number of their first passage. */
export function messagesOf<T extends Brief>(
  columns: T,
  from: number,
  to: number,
  start: number = passagesIn(columns, 0, from),
): T {
  if (from === 0 && to >= columns.ids.length) return columns;
  const end = start + passagesIn(columns, from, to);
  const parts = Object.entries(columns).map(([name, column]) => [
    name,
    name in OF_PASSAGES ? column.subarray(start, end) : column.subarray(from, to),
  ]);
  return Object.fromEntries(parts) as T;
}

export function pagesOf(columns: Columns): Columns[] {
  let start = 0;
  return Array.from({ length: Math.ceil(columns.ids.length / PAGE_MESSAGES) }, (_, at) => {
    const page = messagesOf(columns, at * PAGE_MESSAGES, (at + 1) * PAGE_MESSAGES, start);
    start += page.lengths.length;
    return page;
  });
}

export function joinedColumns(all: readonly Columns[]): Columns {
  const parts = (name: keyof Columns): Column[] => all.map((columns) => columns[name]);
  return byColumn((name) => joined<Column>(COLUMNS[name], parts(name))) as Columns;
}

/** Analyses messages, oldest first. */
export class ColumnsBuilder {
  private readonly values = byColumn((): number[] => []);
  private readonly lists = new Map<string, number[]>();

  async add(id: string, position: number, next: number, source: Source | undefined, pace: Pace): Promise<void> {
    const { values, lists } = this;
    const passages = source?.text ? passagesOf(source) : [];
    values.ids.push(fingerprintOf(id));
    values.positions.push(position);
    values.nexts.push(next);
    values.digests.push(digestOf(source?.text ?? ""));
    values.minutes.push(Math.max(0, (source?.time ?? 0) / 60_000));
    values.initials.push(initialsOf(id));
    const first = values.starts.length;
    await pace();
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
      const pause = pace();
      if (pause) await pause;
    }
    values.sizes.push(values.starts.length - first);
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
