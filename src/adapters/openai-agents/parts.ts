import { type Block, textOf } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { fromDataUrl, type InlineData, toDataUrl } from "../shared/data-url.js";
import { unsendable } from "../shared/request-parts.js";
import { extrasOf, withExtras } from "./extras.js";

const SDK_PARTS = ["input_image", "input_file", "audio"];

/** A part of a user message or of a tool's output, as a block. */
export function toBlock(given: JsonObject): Block {
  const { type, ...fields } = given;
  if (type === "input_text" || type === "text") {
    const { text, ...part } = fields;
    return withPart({ type: "text", text }, part);
  }
  const kind = String(type).replace("input_", "");
  if (kind !== "image" && kind !== "file") return given as Block;
  const { [kind]: source, ...rest } = fields;
  const part = { ...rest, ...(isObject(source) && source.filename !== undefined && { filename: source.filename }) };
  const inline = inlineData(source, kind);
  if (inline) return withPart({ type: kind, ...inline }, part);
  const reference = isObject(source) && type === kind ? (source.url ?? { id: source.fileId ?? source.id }) : source;
  return { ...part, type: `input_${kind}`, [kind]: reference };
}

function withPart(block: Block, part: JsonObject): Block {
  return Object.keys(part).length > 0 ? withExtras(block, { part }) : block;
}

function inlineData(source: unknown, kind: string): InlineData | undefined {
  if (typeof source === "string") return fromDataUrl(source);
  if (!isObject(source) || source.data === undefined) return undefined;
  const data = source.data instanceof Uint8Array ? Buffer.from(source.data).toString("base64") : String(source.data);
  const mimeType = String(source.mediaType ?? (kind === "image" ? "image/png" : "application/octet-stream"));
  return fromDataUrl(data) ?? { data, mimeType };
}

export function toPart(block: Block): JsonObject {
  const { type, data, mimeType } = block as JsonObject;
  const { part } = extrasOf(block);
  if (type === "text") return { ...part, type: "input_text", text: textOf({ content: [block] }) };
  if ((type === "image" || type === "file") && typeof data === "string")
    return { ...part, type: `input_${type}`, [type]: toDataUrl({ data, mimeType: String(mimeType) }) };
  if (SDK_PARTS.includes(block.type)) return { ...block };
  return { type: "input_text", text: unsendable(block) };
}
