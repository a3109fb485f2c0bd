import { textOfBase64 } from "../../shared/bytes.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { type Media, mediaOf } from "../../transcript/media.js";
import { type Block, isText } from "../../transcript/message.js";
import { isPrivateBlock, withoutPrivateFields } from "../shared/private-data.js";
import { unsendable } from "../shared/request-parts.js";

const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const TEXT_TYPE = /^text\/|^application\/(?:json|xml|x-ndjson|(?:x-)?yaml|javascript)$|\+(?:json|xml)$/;
/** Other APIs' blocks, which a conversation holds after a change of provider. */
const FOREIGN_BLOCKS = ["image", "file", "image_url", "audio", "video", "input_file", "input_image", "input_audio"];

export const unmarked = ({ cache_control: _, ...rest }: JsonObject): JsonObject => rest;

/** Stored breakpoints would add up to more than the API allows. */
export function withoutMarks(block: JsonObject): JsonObject {
  const { content, source } = block;
  return {
    ...unmarked(block),
    ...(Array.isArray(content) && { content: content.map((part) => (isObject(part) ? withoutMarks(part) : part)) }),
    ...(isObject(source) && { source: withoutMarks(source) }),
  };
}

/** A block of a user's message or of a tool's result. */
export function toInputBlock(block: Block): object {
  if (isText(block)) return { type: "text", text: block.text };
  const hasSource = isObject(Reflect.get(block, "source"));
  if (block.type === "image_reference" && hasSource) return toInputBlock({ ...block, type: "image" } as Block);
  const isNative = (block.type === "image" || block.type === "document") && hasSource;
  const media = isNative ? undefined : mediaOf(block);
  if (isNative || !(media || FOREIGN_BLOCKS.includes(block.type) || isPrivateBlock(block)))
    return withoutMarks(withoutPrivateFields(block));
  return (media && toMediaBlock(media)) ?? { type: "text", text: unsendable(block) };
}

function toMediaBlock({ kind, mimeType, data, url, filename }: Media): object | undefined {
  const type = mimeType?.split(";", 1)[0]?.trim().toLowerCase().replace("image/jpg", "image/jpeg");
  const link = url && /^https?:/i.test(url) ? { type: "url", url } : undefined;
  const inline = data ? { type: "base64", media_type: type, data } : undefined;
  if (kind === "image") {
    if (IMAGE_TYPES.includes(type ?? "") && inline) return { type: "image", source: inline };
    const mayBeReadable = !type || type === "image/*" || IMAGE_TYPES.includes(type);
    return link && mayBeReadable ? { type: "image", source: link } : undefined;
  }
  if (kind !== "document") return undefined;
  const document = (source: object | undefined): object | undefined =>
    source && { type: "document", source, ...(filename && { title: filename }) };
  // The base64 of "%PDF-".
  if (type === "application/pdf" || data?.startsWith("JVBERi"))
    return document(inline ? { ...inline, media_type: "application/pdf" } : link);
  if (!type) return document(link);
  const text = data && TEXT_TYPE.test(type) ? textOfBase64(data) : "";
  return text.trim() ? document({ type: "text", media_type: "text/plain", data: text }) : undefined;
}
