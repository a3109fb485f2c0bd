import type { JsonObject } from "../../../shared/json.js";
import type { Media } from "../../../transcript/media.js";
import { toDataUrl } from "../../shared/data-url.js";
import { uploadIn } from "./place-media.js";
import { objectAt } from "./wire.js";

export function imageUrlOf({ data, mimeType, url }: Media, block: JsonObject): { url?: string; detail?: unknown } {
  const detail = block.detail ?? objectAt(block.image_url).detail ?? objectAt(block.metadata).detail;
  return { url: data && mimeType ? toDataUrl({ data, mimeType }) : url, detail };
}

/** The fields of a document that is inline or uploaded, which both of OpenAI's APIs name alike. */
export function fileOf({ kind, data, mimeType, filename }: Media, block: JsonObject): JsonObject | undefined {
  if (kind !== "document") return undefined;
  if (data && mimeType) {
    const fallback = mimeType === "application/pdf" ? "document.pdf" : "document";
    return { filename: filename ?? fallback, file_data: toDataUrl({ data, mimeType }) };
  }
  const file_id = uploadIn(block, "openai");
  return file_id ? { file_id } : undefined;
}
