import { isObject, type JsonObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import { encodeBase64, encodeUtf8 } from "../shared/platform/bytes.js";
import type { Block } from "./message.js";

/** An image, document or recording, whatever shape it is stored in. It has `data`, a `url`, or neither for an upload. */
export interface Media {
  kind: "image" | "document" | "audio" | "video";
  mimeType?: string;
  /** Base64. */
  data?: string;
  url?: string;
  filename?: string;
  /** Of a document that was given as plain text. `data` holds the same. */
  text?: string;
  /** OpenAI's word for how closely to look at an image. */
  detail?: string;
}

/** The types of block that are media, and the kind of each where its MIME type does not say. */
const KINDS = new Map<unknown, Media["kind"]>(
  Object.entries({
    image: [
      ...["image", "image_url", "input_image", "image_reference", "image_generation_call", "computer_screenshot"],
      ...["image-data", "image-url", "image-file-id", "image-file-reference"],
    ],
    audio: ["audio", "input_audio", "output_audio", "audio_url"],
    video: ["video", "video_url", "input_video"],
    document: [
      ...["file", "document", "input_file", "reasoning-file", "text-plain", "media", "inlineData", "fileData"],
      ...["file-data", "file-url", "file-id", "file-reference"],
    ],
  }).flatMap(([kind, types]) => types.map((type) => [type, kind as Media["kind"]] as const)),
);

/** The fields that hold the content, or an object that does. The SDKs differ in little but these names. */
const BASE64_FIELDS = ["data", "bytes", "base64", "file_data", "result", "image", "file", "audio"];
const URL_FIELDS = ["url", "image_url", "file_url", "audio_url", "video_url", "fileUri", "uri"];
const WRAPPERS = ["source", "s3Location", "document", "video", "input_audio", "inlineData", "fileData", "langchain"];
const INNER_FIELDS = [...BASE64_FIELDS, ...URL_FIELDS, ...WRAPPERS];
const MIME_FIELDS = ["mimeType", "mediaType", "media_type", "mime_type"];
const DEEPEST = 3;

/** How files begin, in base64. */
const SIGNATURES = Object.entries({
  iVBORw0KGg: "image/png",
  "/9j/": "image/jpeg",
  R0lGOD: "image/gif",
  JVBERi: "application/pdf",
});
const FORMATS = new Map(
  Object.entries({
    pdf: "application/pdf",
    txt: "text/plain",
    md: "text/markdown",
    csv: "text/csv",
    html: "text/html",
    mp3: "audio/mpeg",
    jpg: "image/jpeg",
  }),
);

/** What a block carries, if it is media. */
export function mediaOf(block: Block): Media | undefined {
  return KINDS.has(block.type) ? read(block) || undefined : undefined;
}

/** As `mediaOf` would say, but the usual shape needs no reading, and a resume asks this of every screenshot. */
export function isImage(block: Block): boolean {
  const { type, mimeType, data } = block as JsonObject;
  const isUsual = type === "image" && typeof mimeType === "string" && typeof data === "string";
  if (isUsual && mimeType.startsWith("image/") && !data.startsWith("data:") && Object.keys(block).length === 3)
    return true;
  return mediaOf(block)?.kind === "image";
}

const read: (block: Block) => Media | false = memoByIdentity((block: Block) => {
  const layers = layersOf(block as JsonObject, DEEPEST);
  // Anthropic's document of several blocks is text, with any images nested in it.
  if (layers.some(({ type }) => type === "content")) return false;
  const first = (names: readonly string[]): string | undefined => firstIn(layers, names);
  const named = KINDS.get(block.type) ?? "document";
  const text = named === "document" ? plainTextIn(layers) : undefined;
  const content: Pick<Media, "data" | "url" | "mimeType" | "text"> =
    text === undefined
      ? contentOf(first(BASE64_FIELDS), first(URL_FIELDS))
      : { text, data: encodeBase64(encodeUtf8(text)) };
  if (block.type === "image_generation_call" && !content.data) return false;
  const mimeType =
    content.mimeType ??
    first(MIME_FIELDS) ??
    (text === undefined
      ? (sniffed(content.data) ?? ofFormat(first(["format", "output_format"]), named))
      : "text/plain");
  return {
    ...content,
    kind: kindOf(mimeType) ?? named,
    mimeType,
    filename: first(["filename", "title", "name"]),
    detail: first(["detail"]),
  };
});

const isFilled = (value: unknown): value is string => typeof value === "string" && value !== "";

function firstIn(layers: readonly JsonObject[], names: readonly string[]): string | undefined {
  for (const layer of layers) {
    for (const name of names) {
      const value = layer[name];
      if (isFilled(value)) return value;
    }
  }
  return undefined;
}

function layersOf(outer: JsonObject, depth: number): JsonObject[] {
  // Most blocks are flat.
  if (depth === 0 || !Object.values(outer).some(isObject)) return [outer];
  const inner = INNER_FIELDS.map((name) => outer[name]).filter(isObject);
  return [outer, ...inner.flatMap((layer) => layersOf(layer, depth - 1))];
}

function plainTextIn(layers: readonly JsonObject[]): string | undefined {
  return layers
    .map(({ type, source_type, text, data }) => text ?? (type === "text" || source_type === "text" ? data : undefined))
    .find(isFilled);
}

/** Several SDKs take base64, a link or a data URL in one field. Base64 has no colon. */
function contentOf(inline: string | undefined, link: string | undefined): Pick<Media, "data" | "url" | "mimeType"> {
  const given = inline ?? link;
  if (given === undefined) return {};
  const head = given.slice(0, 256);
  const [prefix, mimeType] = /^data:([^;,]*)(?:;[^;,]*)*;base64,/.exec(head) ?? [];
  if (prefix) return { data: given.slice(prefix.length), mimeType: mimeType || undefined };
  return inline === undefined || head.includes(":") ? { url: given } : { data: given };
}

function sniffed(data: string = ""): string | undefined {
  if (data.startsWith("UklGR")) return data.startsWith("XRUJQ", 11) ? "image/webp" : undefined;
  return SIGNATURES.find(([start]) => data.startsWith(start))?.[1];
}

function ofFormat(format: string | undefined, kind: Media["kind"]): string | undefined {
  return format && (FORMATS.get(format) ?? (kind === "document" ? undefined : `${kind}/${format}`));
}

/** The AI SDK allows a bare `image`. */
function kindOf(mimeType: string = ""): Media["kind"] | undefined {
  return (["image", "audio", "video"] as const).find((kind) => mimeType.split("/", 1)[0] === kind);
}

/** A file that stands as a bare string, such as the output of a provider's image tool. */
export function mediaInString(value: string): Media | undefined {
  const { data, mimeType = sniffed(data) } = contentOf(value, undefined);
  return data && mimeType ? { kind: kindOf(mimeType) ?? "document", mimeType, data } : undefined;
}
