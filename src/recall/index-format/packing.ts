import { sumOf } from "../../shared/numbers.js";
import { fingerprintOf } from "./fingerprint.js";

export type Column = Float64Array | Uint32Array | Uint16Array | Uint8Array;
type Kind<C> = { new (values: Column): C; new (length: number): C };
/** The kind of array that each column is. */
export type Layout<T> = { [Name in keyof T]: Kind<T[Name]> };
export type Table<T> = Record<keyof T, Column>;

export const namesIn = <T>(layout: Layout<T>): Array<keyof T> => Object.keys(layout) as Array<keyof T>;

export const bytesIn = <T extends Table<T>>(table: T): number =>
  sumOf(Object.values<Column>(table), ({ byteLength }) => byteLength);

const aligned = (bytes: number): number => Math.ceil(bytes / 8) * 8;

const encoder = new TextEncoder();
const KINDS = [Uint8Array, Uint16Array, Uint32Array, Float64Array] as const;

/** The same whole numbers in the least room. */
function narrowed(column: Column): Column {
  if (column instanceof Uint8Array) return column;
  let most = 0;
  for (let at = 0; at < column.length; at++) most = Math.max(most, column[at] ?? 0);
  const kind: Kind<Column> = KINDS.find(({ BYTES_PER_ELEMENT }) => most < 256 ** BYTES_PER_ELEMENT) ?? Float64Array;
  return new kind(column);
}

/**
 * Columns as one line: a checksum, the lengths with the kinds, and the values. The checksum covers `place`, so a line
 * that is whole but elsewhere fails it too.
 */
export function packed<T extends Table<T>>(table: T, layout: Layout<T>, place: string): string {
  const columns = namesIn(layout).map((name) => narrowed(table[name]));
  let at = aligned(4 * columns.length);
  const size = at + sumOf(columns, ({ byteLength }) => aligned(byteLength));
  const bytes = new Uint8Array(Math.ceil(size / GROUP_BYTES) * GROUP_BYTES);
  const words = new Int32Array(bytes.buffer);
  for (const [index, { buffer, byteOffset, byteLength, length, BYTES_PER_ELEMENT }] of columns.entries()) {
    words[index] = length * KINDS.length + Math.log2(BYTES_PER_ELEMENT);
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), at);
    at += aligned(byteLength);
  }
  const text = spelled(words);
  return `${decode(new Int32Array(text.slice().buffer), place)} ${new TextDecoder().decode(text)}`;
}

/** Gives `undefined` for a damaged line. */
export function unpacked<T extends Table<T>>(line: string, layout: Layout<T>, place: string): T | undefined {
  const start = line.indexOf(" ") + 1;
  const words = new Int32Array((line.length - start) >> 2);
  const { buffer } = words;
  encoder.encodeInto(line.slice(start), new Uint8Array(buffer));
  if (line.slice(0, start) !== `${decode(words, place)} `) return undefined;
  const names = namesIn(layout);
  const table = {} as T;
  let at = aligned(4 * names.length);
  for (const [index, name] of names.entries()) {
    const word = words[index] ?? 0;
    const kind = KINDS[word % KINDS.length] ?? Float64Array;
    const column = new kind(buffer, at, Math.floor(word / KINDS.length));
    table[name] = column instanceof layout[name] ? column : new layout[name](column);
    at += aligned(column.byteLength);
  }
  return table;
}

// Each character holds six bits, as in base64. But here they are its own low bits, so four are read at once and with no
// table, which makes the first look-up of a process much quicker. Of four words of text, three hold the low six bits
// of twelve bytes, and the fourth their high two.

const GROUP_BYTES = 12;
const LOW_BITS = 0x3f3f3f3f;
const HIGH_BITS = 0xc0c0c0c0 | 0;
/** Puts each character between `@` and DEL. */
const VISIBLE = 0x40404040;

function spelled(words: Int32Array): Uint8Array {
  const text = new Int32Array((words.length / 3) * 4);
  for (let from = 0, to = 0; from < words.length; from += 3, to += 4) {
    let high = VISIBLE;
    for (let at = 0; at < 3; at++) {
      const word = words[from + at] as number;
      text[to + at] = (word & LOW_BITS) | VISIBLE;
      high |= (word & HIGH_BITS) >>> (6 - 2 * at);
    }
    text[to + 3] = high;
  }
  return new Uint8Array(text.buffer);
}

/** Puts the values in the place of their text, and gives the checksum. */
function decode(words: Int32Array, place: string): number {
  let sum = fingerprintOf(place) ^ words.length;
  for (let from = 0, to = 0, end = words.length - 3; from < end; from += 4, to += 3) {
    const high = words[from + 3] as number;
    const a = ((words[from] as number) & LOW_BITS) | ((high << 6) & HIGH_BITS);
    const b = ((words[from + 1] as number) & LOW_BITS) | ((high << 4) & HIGH_BITS);
    const c = ((words[from + 2] as number) & LOW_BITS) | ((high << 2) & HIGH_BITS);
    words[to] = a;
    words[to + 1] = b;
    words[to + 2] = c;
    sum = Math.imul(sum ^ (sum >>> 15) ^ a, 0x9e3779b1);
    sum = Math.imul(sum ^ (sum >>> 15) ^ b, 0x9e3779b1);
    sum = Math.imul(sum ^ (sum >>> 15) ^ c, 0x9e3779b1);
  }
  return sum;
}

/** The columns of one kind, end to end. */
export function joined<C extends Column>(kind: Kind<C>, columns: readonly C[]): C {
  const whole = new kind(sumOf(columns, ({ length }) => length));
  let at = 0;
  for (const column of columns) {
    whole.set(column, at);
    at += column.length;
  }
  return whole;
}
