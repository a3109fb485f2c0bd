import { lazy } from "./memo.js";

// `btoa` and `atob` go through strings of bytes, which takes several times as long on megabytes.

const digits = lazy(() => new TextEncoder().encode("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"));
/** The twelve bits that two digits stand for, by the 16-bit number that they make in memory. */
const pairValues = lazy(() => {
  const digit = digits();
  const values = new Uint16Array(2 ** 16);
  const text = new Uint8Array(2 * 4096).map((_, at) => digit[at % 2 ? (at >> 1) & 63 : at >> 7] ?? 0);
  for (const [bits, pair] of new Uint16Array(text.buffer).entries()) values[pair] = bits;
  return values;
});

/** Without padding. */
export function toBase64(bytes: Uint8Array): string {
  const digit = digits();
  const text = new Uint8Array(Math.ceil((bytes.length * 4) / 3));
  for (let from = 0, to = 0; from < bytes.length; from += 3, to += 4) {
    const bits = ((bytes[from] ?? 0) << 16) | ((bytes[from + 1] ?? 0) << 8) | (bytes[from + 2] ?? 0);
    text[to] = digit[bits >> 18] ?? 0;
    text[to + 1] = digit[(bits >> 12) & 63] ?? 0;
    text[to + 2] = digit[(bits >> 6) & 63] ?? 0;
    text[to + 3] = digit[bits & 63] ?? 0;
  }
  return new TextDecoder().decode(text);
}

/** Reads what `toBase64` wrote. It does not validate. */
export function fromBase64(base64: string): Uint8Array {
  const value = pairValues();
  const groups = Math.ceil(base64.length / 4);
  const text = new Uint8Array(groups * 4).fill(digits()[0] ?? 0, base64.length);
  new TextEncoder().encodeInto(base64, text);
  const pairs = new Uint16Array(text.buffer);
  // The bytes take the place of the digits that have been read.
  for (let from = 0, to = 0; from < pairs.length; from += 2, to += 3) {
    const bits = ((value[pairs[from] ?? 0] ?? 0) << 12) | (value[pairs[from + 1] ?? 0] ?? 0);
    text[to] = bits >> 16;
    text[to + 1] = bits >> 8;
    text[to + 2] = bits;
  }
  return text.subarray(0, Math.floor((base64.length * 3) / 4));
}
