// A host may spell a file in many ways. A model takes one, and that is the one to store.
import type { FilePart as GivenFile, ToolResultPart, UserContent } from "ai";
import { ThreadkeepError } from "../../index.js";
import { inlined } from "./file-bytes.js";
import type { FilePart } from "./sdk-types.js";

type ResultContent = Extract<ToolResultPart["output"], { type: "content" }>["value"];
type GivenPart = Exclude<UserContent, string>[number] | ResultContent[number];

const TAGS: unknown[] = ["data", "url", "reference", "text"];
const BY_EXTENSION: Array<[RegExp, string]> = [
  [/\.(png|gif|webp|avif|heic|bmp)$/, "image/$1"],
  [/\.jpe?g$/, "image/jpeg"],
  [/\.tiff?$/, "image/tiff"],
  [/\.svg$/, "image/svg+xml"],
  [/\.pdf$/, "application/pdf"],
  [/\.(mp4|webm)$/, "video/$1"],
  [/\.(wav|ogg)$/, "audio/$1"],
  [/\.mp3$/, "audio/mpeg"],
];

/** A part of a user's message or a tool's result, as a model takes it. Nothing is downloaded. */
export function toModelPart(part: GivenPart): { type: string } {
  const { providerOptions } = part;
  const file = (data: GivenFile["data"], mediaType: string, filename?: string): FilePart =>
    checked(inlined({ type: "file", data: tagged(data), mediaType, filename, providerOptions }));
  const kind = part.type.startsWith("image") ? "image" : "application";
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text, providerOptions } as GivenPart;
    case "image":
      return file(part.image, part.mediaType ?? kind);
    case "file":
    case "file-data":
      return file(part.data, part.mediaType, part.filename);
    case "image-data":
      return file(part.data, part.mediaType);
    case "file-url":
      return file(part.url, part.mediaType ?? typeByExtension(part.url));
    case "image-url":
      return file(part.url, kind);
    case "file-reference":
    case "image-file-reference":
      return file(part.providerReference, kind);
    case "file-id":
    case "image-file-id":
      if (typeof part.fileId !== "string") return file(part.fileId, kind);
      throw new ThreadkeepError("INVALID_MESSAGE", 'A fileId must name its provider, such as { openai: "file-1" }.');
    default:
      return part;
  }
}

function tagged(data: GivenFile["data"]): FilePart["data"] {
  if (data instanceof URL) return { type: "url", url: data };
  if (typeof data === "string")
    return URL.canParse(data) ? { type: "url", url: new URL(data), originalUrl: data } : { type: "data", data };
  if (ArrayBuffer.isView(data)) return { type: "data", data };
  if ("byteLength" in data) return { type: "data", data: new Uint8Array(data as ArrayBuffer) };
  if (!TAGS.includes(data.type)) return { type: "reference", reference: data as Record<string, string> };
  const given = data as Extract<GivenFile["data"], { type: string }>;
  return given.type === "data" && typeof given.data !== "string" ? tagged(given.data) : (given as FilePart["data"]);
}

/** The SDK fails on any other data URL, but only once the message has been stored. */
function checked(file: FilePart): FilePart {
  const { data } = file;
  const text = data.type === "url" ? data.url.protocol : data.type === "data" && data.data;
  if (typeof text !== "string" || !text.startsWith("data:")) return file;
  throw new ThreadkeepError("INVALID_MESSAGE", 'A data URL must be in base64, and be given as { type: "url", url }.');
}

function typeByExtension(url: string): string {
  const extension = /\.\w+$/.exec(new URL(url).pathname.toLowerCase())?.[0] ?? "";
  const known = BY_EXTENSION.find(([pattern]) => pattern.test(extension));
  return known ? extension.replace(...known) : "application/octet-stream";
}
