import type { Block } from "./message.js";

/** An image, document or recording, whatever shape it is stored in. It has `data`, a `url`, or neither for an upload. */
export interface Media {
  kind: "image" | "document" | "audio" | "video";
  mimeType?: string;
  /** Base64. */
  data?: string;
  url?: string;
  filename?: string;
}

const textAt = (block: Block, name: string): string | undefined => {
  const value = Reflect.get(block, name);
  return typeof value === "string" ? value : undefined;
};

/** What a block carries, if it is media. */
export function mediaOf(block: Block): Media | undefined {
  if (block.type !== "image" && block.type !== "file") return undefined;
  const mimeType = textAt(block, "mimeType");
  const kind = (["image", "audio", "video"] as const).find((one) => mimeType?.startsWith(`${one}/`)) ?? "document";
  return {
    kind,
    mimeType,
    data: textAt(block, "data"),
    url: textAt(block, "url"),
    filename: textAt(block, "filename"),
  };
}
