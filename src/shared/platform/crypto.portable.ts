import { sha1 } from "@noble/hashes/legacy.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { encodeUtf8 } from "./bytes.js";
import type * as node from "./crypto.js";

function encodeUtf16(text: string): Uint8Array {
  const units = new DataView(new ArrayBuffer(text.length * 2));
  for (let at = 0; at < text.length; at++) units.setUint16(at * 2, text.charCodeAt(at), true);
  return new Uint8Array(units.buffer);
}

export const randomUUID: typeof node.randomUUID = () => crypto.randomUUID();

export const randomHex: typeof node.randomHex = (bytes) => bytesToHex(crypto.getRandomValues(new Uint8Array(bytes)));

/** Web Crypto's digests are asynchronous. */
export const sha256Hex: typeof node.sha256Hex = (text, encoding) =>
  bytesToHex(sha256(encoding === "utf16le" ? encodeUtf16(text) : encodeUtf8(text)));

export const newChecksum: typeof node.newChecksum = () => {
  const hash = sha1.create();
  return { add: (text) => void hash.update(encodeUtf8(text)), hex: () => bytesToHex(hash.digest()) };
};
