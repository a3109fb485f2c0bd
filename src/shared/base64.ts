import { lazy } from "./memo.js";

// `btoa` and `atob` go through strings of bytes, which takes several times as long on megabytes.

const digits = lazy(() => new TextEncoder().encode("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"));
const values = lazy(() => Uint8Array.from({ length: 256 }, (_, code) => Math.max(0, digits().indexOf(code))));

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
  const value = values();
  const text = new TextEncoder().encode(base64);
  const bytes = new Uint8Array(Math.floor((text.length * 3) / 4));
  for (let from = 0, to = 0; to < bytes.length; from += 4, to += 3) {
    const bits =
      ((value[text[from] ?? 0] ?? 0) << 18) |
      ((value[text[from + 1] ?? 0] ?? 0) << 12) |
      ((value[text[from + 2] ?? 0] ?? 0) << 6) |
      (value[text[from + 3] ?? 0] ?? 0);
    bytes[to] = bits >> 16;
    bytes[to + 1] = bits >> 8;
    bytes[to + 2] = bits;
  }
  return bytes;
}
