import { decodeBase64, encodeBase64 } from "../../shared/platform/bytes.js";
import { mediaInString } from "../../transcript/media.js";
import type { FilePart } from "./sdk-types.js";

/** Images that few providers take, by their first bytes in hex. Under a common type's name they would be refused. */
const RARE_IMAGES: Array<[RegExp, string]> = [
  [/^424d.{8}0{8}/, "image/bmp"],
  [/^(?:49492a00|4d4d002a)/, "image/tiff"],
  [/^0{6}..6674797061766966/, "image/avif"],
  [/^0{6}..6674797068656963/, "image/heic"],
];

/** The file with a data URL's content in place of the URL, and with an image's true type, which providers check. */
export function inlined(given: FilePart): FilePart {
  const file = given.data.type === "url" ? unpacked(given, given.data.url) : given;
  return file.data.type === "data" ? { ...file, mediaType: imageTypeOf(file.data.data) ?? file.mediaType } : file;
}

function unpacked(file: FilePart, { href }: URL): FilePart {
  const [head, mediaType] = /^data:([^;,]*)(?:;[^,]*)?;base64,/i.exec(href) ?? [];
  if (!head) return file;
  return { ...file, data: { type: "data", data: href.slice(head.length) }, mediaType: mediaType || file.mediaType };
}

function imageTypeOf(data: string | Uint8Array): string | undefined {
  const head = typeof data === "string" ? data.slice(0, 16) : encodeBase64(data.subarray(0, 12));
  const common = mediaInString(head);
  if (common?.kind === "image") return common.mimeType;
  const hex = Array.from(decodeBase64(head), (byte) => byte.toString(16).padStart(2, "0")).join("");
  return RARE_IMAGES.find(([start]) => start.test(hex))?.[1];
}
