import { sha256Hex } from "./platform/crypto.js";

/** A short hexadecimal digest. It hashes UTF-16, so texts that differ only in a lone surrogate differ. */
export function hashOf(text: string, length = 32): string {
  return sha256Hex(text, "utf16le").slice(0, length);
}
