import { decodeBase64, decodeUtf8, encodeUtf8 } from "./platform/bytes.js";

export function joinBytes(parts: readonly Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

export const textOfBase64 = (base64: string): string => decodeUtf8(decodeBase64(base64));

/** How many bytes it stands for, without decoding it. */
export function sizeOfBase64(base64: string): number {
  const padding = base64.endsWith("==") ? 2 : base64.endsWith("=") ? 1 : 0;
  return Math.floor(((base64.length - padding) * 3) / 4);
}

/** A copy, because a slice of 13 characters or more keeps the whole text alive. */
export const detached = (slice: string): string => (slice.length < 13 ? slice : decodeUtf8(encodeUtf8(slice)));

/** Orders texts by their UTF-8. */
export function byBytes(a: string, b: string): number {
  const [one, other] = [encodeUtf8(a), encodeUtf8(b)];
  const at = one.findIndex((byte, index) => byte !== other[index]);
  return at < 0 ? one.length - other.length : (one[at] ?? 0) - (other[at] ?? -1);
}
