import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import { type Media, mediaInString, mediaOf } from "./media.js";
import type { Block } from "./message.js";

interface Parts {
  media: readonly Media[];
  /** The block as JSON, with a word in place of each file. */
  json: string;
}

const NONE: readonly Media[] = [];
/** A shorter string costs little as text, and may only look like a file. */
const SHORTEST_FILE = 256;

/** The media that a block is or holds, such as a PDF in the result of a provider's own tool. */
export function mediaWithin(block: Block): readonly Media[] {
  const { type } = block;
  return type === "text" || type === "toolCall" || type === "thinking" ? NONE : partsOf(block).media;
}

/** What there is to read in a block that is not text, thinking or a call. Empty for an image or a file. */
export function textBesideMedia(block: Block): string {
  const media = mediaOf(block);
  if (media) return media.text ?? "";
  return mediaWithin(block).length > 0 ? partsOf(block).json : JSON.stringify(block);
}

const partsOf: (block: Block) => Parts = memoByIdentity((block: Block) => {
  const whole = mediaOf(block);
  if (whole) return { media: [whole], json: "" };
  const media: Media[] = [];
  const json = JSON.stringify(block, (_name, value: unknown) => {
    const found = nested(value);
    if (found) media.push(found);
    return found ? `(${found.kind})` : value;
  });
  return { media, json: media.length > 0 ? json : "" };
});

/** A tool's own data may have a `type` of `file` too, so only what has content counts. A fetched page is text. */
function nested(value: unknown): Media | undefined {
  if (typeof value === "string") return value.length < SHORTEST_FILE ? undefined : mediaInString(value);
  const media = isObject(value) && typeof value.type === "string" ? mediaOf(value as Block) : undefined;
  if (!media || media.text !== undefined) return undefined;
  return (media.data && media.mimeType) || (media.url && media.kind === "image") ? media : undefined;
}
