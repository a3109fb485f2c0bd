import { createHash } from "node:crypto";

/** A short hexadecimal digest. It hashes UTF-16, so texts that differ only in a lone surrogate differ. */
export function hashOf(text: string, length = 32): string {
  return createHash("sha256").update(text, "utf16le").digest("hex").slice(0, length);
}
