import { extentOf } from "../budget/media/extent.js";
import { mediaWithin } from "../transcript/media-within.js";
import { blocksOf, type ImageBlock, type ModelMessage } from "../transcript/message.js";

// What Anthropic, OpenAI and Bedrock all take.
const FORMATS = /^image\/(?:png|jpeg|gif|webp)$/;
const LONGEST_BASE64 = 5_000_000;
const MOST_PIXELS = 8000;

/** The images stored in a message that can be sent to any provider, and how many others it has, such as links. */
export function imagesIn(message: ModelMessage): { images: ImageBlock[]; leftOut: number } {
  const all = blocksOf(message)
    .flatMap(mediaWithin)
    .filter(({ kind }) => kind === "image");
  const images = all.flatMap((media): ImageBlock[] => {
    const { data, mimeType = "" } = media;
    if (!data || data.length > LONGEST_BASE64 || !FORMATS.test(mimeType)) return [];
    const { width = 0, height = 0 } = extentOf(media).pixels ?? {};
    return Math.max(width, height) > MOST_PIXELS ? [] : [{ type: "image", data, mimeType }];
  });
  return { images, leftOut: all.length - images.length };
}
