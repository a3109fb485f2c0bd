import type { Block } from "../../index.js";
import { encodeBase64 } from "../../shared/platform/bytes.js";
import { mediaOf } from "../../transcript/media.js";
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
  const data = typeof source.data === "string" ? source.data : encodeBase64(new Uint8Array(source.data));
  return { ...block, data, type: type === "file" && mimeType.startsWith("image/") ? "image" : type };
}

/** The block in this adapter's shape, if it is media in any SDK's. */
function asFileBlock(block: Block): FileBlock | undefined {
  const own = block as FileBlock;
  if (
    own.type === "reasoning-file" ||
    (["image", "file"].includes(own.type) && own.mimeType && (own.data ?? own.url ?? own.source?.type) !== undefined)
  )
    return own;
  const media = mediaOf(block);
  if (!media) return undefined;
  const { kind, mimeType = kind === "document" ? "application/pdf" : kind, data, url, filename } = media;
  return { type: "file", mimeType, data, url, filename };
}

/** `undefined` if the block is no file, or an upload that another SDK made. */
export function toFilePart(block: Block): FilePart | undefined {
  const file = asFileBlock(block);
  if (!file) return undefined;
  const { type, mimeType: mediaType, filename, providerOptions, data, url, source } = file;
  const part = { type: type === "image" ? "file" : type, mediaType, filename, providerOptions };
  if (typeof data === "string") return { ...part, data: { type: "data", data } } as FilePart;
  if (url === undefined || !URL.canParse(url)) return source && ({ ...part, data: source } as FilePart);
  const parsed = new URL(url);
  // Parsing can respell a URL that a provider takes literally, such as one of a bucket.
  return { ...part, data: { type: "url", url: parsed, ...(parsed.href !== url && { originalUrl: url }) } } as FilePart;
}
