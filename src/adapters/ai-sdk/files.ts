import type { Block } from "../../index.js";
import type { PromptPart, ProviderOptions } from "./sdk-types.js";

type FilePart = Extract<PromptPart, { type: "file" | "reasoning-file" }>;

interface FileBlock {
  type: string;
  mimeType?: string;
  filename?: string;
  providerOptions?: ProviderOptions;
  data?: string;
  url?: string;
  /** A provider's reference to an upload, or inline text, in the SDK's form. */
  source?: FilePart["data"];
}

/** JSON holds neither bytes nor a `URL`, so both become text. */
export function toFileBlock({ type, data: source, mediaType: mimeType, ...rest }: FilePart): Block {
  const block = { ...rest, type, mimeType };
  if (source.type === "url") return { ...block, url: source.originalUrl ?? source.url.href };
  if (source.type !== "data") return { ...block, source };
  const data = typeof source.data === "string" ? source.data : Buffer.from(source.data).toString("base64");
  return { ...block, data, type: type === "file" && mimeType.startsWith("image/") ? "image" : type };
}

/** `undefined` if the block is no file in a form that is known here. */
export function toFilePart(block: Block): FilePart | undefined {
  const { type, mimeType: mediaType, filename, providerOptions, data, url, source } = block as FileBlock;
  if (!["image", "file", "reasoning-file"].includes(type) || !mediaType) return undefined;
  const part = { type: type === "image" ? "file" : type, mediaType, filename, providerOptions };
  if (typeof data === "string") return { ...part, data: { type: "data", data } } as FilePart;
  if (url === undefined || !URL.canParse(url)) return source && ({ ...part, data: source } as FilePart);
  const parsed = new URL(url);
  // Parsing can respell a URL that a provider takes literally, such as one of a bucket.
  return { ...part, data: { type: "url", url: parsed, ...(parsed.href !== url && { originalUrl: url }) } } as FilePart;
}
