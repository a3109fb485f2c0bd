import { createHash, randomBytes, randomUUID as uuid } from "node:crypto";

/** workerd refuses randomness while a module loads. */
export const randomUUID = (): string => uuid();

export const randomHex = (bytes: number): string => randomBytes(bytes).toString("hex");

export const sha256Hex = (text: string, encoding: "utf8" | "utf16le" = "utf8"): string =>
  createHash("sha256").update(text, encoding).digest("hex");

/** The SHA-1 of the UTF-8 of some texts. It finds damage, and is no defence against forgery. */
export function newChecksum(): { add(text: string): void; hex(): string } {
  const hash = createHash("sha1");
  return { add: (text) => void hash.update(text), hex: () => hash.digest("hex") };
}
