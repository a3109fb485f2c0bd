const asBuffer = (bytes: Uint8Array): Buffer =>
  bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** In UTF-8. */
export const byteLength = (text: string): number => Buffer.byteLength(text);

/** Their content is arbitrary. */
export const allocateBytes = (length: number): Uint8Array => Buffer.allocUnsafe(length);

export const encodeUtf8 = (text: string): Uint8Array => Buffer.from(text);

/** A byte order mark stays, and what is not UTF-8 becomes U+FFFD. */
export const decodeUtf8 = (bytes: Uint8Array, start?: number, end?: number): string =>
  asBuffer(bytes).toString("utf8", start, end);

/** A character for each byte, with the same number. */
export const decodeLatin1 = (bytes: Uint8Array): string => asBuffer(bytes).toString("latin1");

export const encodeBase64 = (bytes: Uint8Array): string => asBuffer(bytes).toString("base64");

/** Reads both alphabets up to the padding, and passes over other characters. */
export const decodeBase64 = (text: string): Uint8Array => Buffer.from(text, "base64");
