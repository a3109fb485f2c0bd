import { fromBase64, toBase64 } from "../base64.js";
import { lazy } from "../memo.js";
import type * as node from "./bytes.js";

/** Well below the number of arguments that a call may have. */
const LATIN1_BATCH = 8192;
const BEYOND_ASCII = /[\u0080-\uffff]/;

const encoder = lazy(() => new TextEncoder());
const decoder = lazy(() => new TextDecoder("utf-8", { ignoreBOM: true }));

export const encodeUtf8: typeof node.encodeUtf8 = (text) => encoder().encode(text);

export const byteLength: typeof node.byteLength = (text) =>
  BEYOND_ASCII.test(text) ? encodeUtf8(text).length : text.length;

export const allocateBytes: typeof node.allocateBytes = (length) => new Uint8Array(length);

export const decodeUtf8: typeof node.decodeUtf8 = (bytes, start, end) => decoder().decode(bytes.subarray(start, end));

/** To `TextDecoder`, "latin1" means Windows-1252. */
export const decodeLatin1: typeof node.decodeLatin1 = (bytes) => {
  let text = "";
  for (let at = 0; at < bytes.length; at += LATIN1_BATCH)
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + LATIN1_BATCH));
  return text;
};

export const encodeBase64: typeof node.encodeBase64 = (bytes) =>
  toBase64(bytes).padEnd(Math.ceil(bytes.length / 3) * 4, "=");

export const decodeBase64: typeof node.decodeBase64 = (text) =>
  fromBase64(
    (text.split("=", 1)[0] ?? "")
      .replaceAll("-", "+")
      .replaceAll("_", "/")
      .replace(/[^A-Za-z0-9+/]+/g, ""),
  );
