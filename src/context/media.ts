import { extentOf } from "../budget/media/extent.js";
import { bytesOf, mediaCount } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import type { Media } from "../transcript/media.js";
import { mediaWithin } from "../transcript/media-within.js";
import { blocksOf, type ModelMessage } from "../transcript/message.js";
import { applyChange, type Change } from "./edit.js";
import { openRequestOf } from "./open-request.js";
import type { View } from "./view.js";

/** What a request weighs apart from its tokens. */
export interface Load {
  bytes: number;
  /** Files of any kind. */
  images: number;
  documents?: number;
}

const DROPPED = "[image or file left out to keep the request within the provider's limits]";

/** Claude takes no more images than this in a request where one of them is large. */
const MOST_BESIDE_LARGE = 20;
const LARGE_PIXELS = 2000;

const filesIn = (message: ModelMessage): Media[] => blocksOf(message).flatMap(mediaWithin);
const documentCount = (message: ModelMessage): number =>
  filesIn(message).filter(({ kind }) => kind === "document").length;

function carriersIn({ withMedia, summary, carried }: View): ModelMessage[] {
  return [...(summary && carried.attachments ? [summary] : []), ...withMedia.map(({ message }) => message)];
}

export function loadOf(view: View): Required<Load> {
  const { items, summary, carried } = view;
  const carriers = carriersIn(view);
  return {
    bytes: (summary && carried.attachments ? bytesOf(summary) : 0) + sumOf(items, ({ message }) => bytesOf(message)),
    images: sumOf(carriers, mediaCount),
    documents: sumOf(carriers, documentCount),
  };
}

/** The most images that a model takes in this request, where `most` is its API's limit. */
export function mostImagesIn(view: View, model: string, most: number): number {
  const files = model.includes("claude") ? carriersIn(view).flatMap(filesIn) : [];
  const isLarge = (media: Media): boolean => {
    const pixels = media.kind === "image" ? extentOf(media).pixels : undefined;
    return pixels !== undefined && Math.max(pixels.width, pixels.height) > LARGE_PIXELS;
  };
  return files.length > MOST_BESIDE_LARGE && files.some(isLarge) ? Math.min(most, MOST_BESIDE_LARGE) : most;
}

export function exceeds(load: Required<Load>, { bytes, images, documents = Infinity }: Load): boolean {
  return load.bytes > bytes || load.images > images || load.documents > documents;
}

/** Drops media, oldest first and never from the open request, until the load is within `most`. */
export function dropOldMedia(view: View, most: Load): Change[] {
  const load = loadOf(view);
  const open = openRequestOf(view);
  const changes: Change[] = [];
  for (const item of view.withMedia) {
    if (!exceeds(load, most)) break;
    if (item === open || mediaCount(item.message) === 0) continue;
    if (documentCount(item.message) === 0 && !exceeds({ ...load, documents: 0 }, most)) continue;
    const change: Change = { op: "dropMedia", id: item.entry.id, text: DROPPED };
    load.bytes -= bytesOf(item.message) - bytesOf(applyChange(item.message, change));
    load.images -= mediaCount(item.message);
    load.documents -= documentCount(item.message);
    changes.push(change);
  }
  return changes;
}
