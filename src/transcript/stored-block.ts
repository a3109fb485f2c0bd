import { isObject, type JsonObject } from "../shared/json.js";
import { mediaOf } from "./media.js";
import type { Block, OtherBlock } from "./message.js";

/** Cache marks are added when sending. Stored ones would add up to more than an API allows. */
export function removeCacheMarks(holder: unknown): void {
  if (!isObject(holder)) return;
  if ("cache_control" in holder) delete holder.cache_control;
  if (Array.isArray(holder.content)) holder.content.forEach(removeCacheMarks);
  removeCacheMarks(holder.source);
}

/** A host's block in the shape that readers of the format expect of its type. */
export function toStoredBlock(block: Block): Block {
  // The Responses API's names for text.
  if (block.type === "input_text" || block.type === "output_text") return { ...block, type: "text" } as Block;
  return block.type === "image" && !("data" in block) ? toStoredImage(block) : block;
}

/** An `image` block always holds its bytes, so a link or an upload goes under another type. */
function toStoredImage(block: OtherBlock): Block {
  const { data, mimeType, url } = mediaOf(block) ?? {};
  const { source, ...rest } = block;
  if (data && mimeType) return { ...(isObject(source) && rest), type: "image", data, mimeType };
  const { file_id: upload }: JsonObject = isObject(source) ? source : {};
  return url || typeof upload === "string" ? { ...block, type: "image_reference" } : block;
}
