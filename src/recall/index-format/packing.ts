import { fromBase64, toBase64 } from "../../shared/base64.js";
import { sumOf } from "../../shared/numbers.js";
import { fingerprintOf } from "./fingerprint.js";

export type Column = Float64Array | Uint32Array | Uint16Array | Uint8Array;
type Kind<C> = { new (buffer: ArrayBufferLike, offset: number, length: number): C; new (length: number): C };
/** The kind of array that each column is. */
export type Layout<T> = { [Name in keyof T]: Kind<T[Name]> };
export type Table<T> = Record<keyof T, Column>;

export const namesIn = <T>(layout: Layout<T>): Array<keyof T> => Object.keys(layout) as Array<keyof T>;

export const bytesIn = <T extends Table<T>>(table: T): number =>
  sumOf(Object.values<Column>(table), ({ byteLength }) => byteLength);

const aligned = (bytes: number): number => Math.ceil(bytes / 8) * 8;

/**
 * Columns as one line, which is a JSON string of: a checksum, the lengths, and the values. The checksum covers `place`,
 * so a line that is whole but elsewhere fails it too.
 */
export function packed<T extends Table<T>>(table: T, layout: Layout<T>, place: string): string {
  const columns = namesIn(layout).map((name) => table[name]);
  let at = aligned(4 + 4 * columns.length);
  const bytes = new Uint8Array(at + sumOf(columns, ({ byteLength }) => aligned(byteLength)));
  const words = new Int32Array(bytes.buffer);
  for (const [index, { buffer, byteOffset, byteLength, length }] of columns.entries()) {
    words[index + 1] = length;
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), at);
    at += aligned(byteLength);
  }
  words[0] = checksumOf(words, place);
  return `"${toBase64(bytes)}"`;
}

/** Gives `undefined` for a damaged line. */
export function unpacked<T extends Table<T>>(line: string, layout: Layout<T>, place: string): T | undefined {
  const { buffer, length } = fromBase64(line.slice(1, -1));
  const words = new Int32Array(buffer, 0, length >> 2);
  if (words[0] !== checksumOf(words, place)) return undefined;
  const names = namesIn(layout);
  const table = {} as T;
  let at = aligned(4 + 4 * names.length);
  for (const [index, name] of names.entries()) {
    table[name] = new layout[name](buffer, at, words[index + 1] ?? 0);
    at += aligned(table[name].byteLength);
  }
  return table;
}

function checksumOf(words: Int32Array, place: string): number {
  let sum = fingerprintOf(place) ^ words.length;
  for (let at = 1; at < words.length; at++) sum = Math.imul(((sum << 5) | (sum >>> 27)) ^ (words[at] ?? 0), 0x9e3779b1);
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
