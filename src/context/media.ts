import { bytesOf, mediaCount } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import { applyChange, type Change } from "./edit.js";
import { openRequestOf } from "./open-request.js";
import type { View } from "./view.js";

/** What a request weighs apart from its tokens. */
export interface Load {
  bytes: number;
  images: number;
}

const DROPPED = "[image or file left out to keep the request within the provider's limits]";

export function loadOf({ items, withMedia, summary, carried }: View): Load {
  const carrier = summary && carried.attachments ? [summary] : [];
  return {
    bytes: sumOf(carrier, bytesOf) + sumOf(items, ({ message }) => bytesOf(message)),
    images: sumOf(carrier, mediaCount) + sumOf(withMedia, ({ message }) => mediaCount(message)),
  };
}

export function exceeds(load: Load, most: Load): boolean {
  return load.bytes > most.bytes || load.images > most.images;
}

/** Drops media, oldest first and never from the open request, until the load is within `most`. */
export function dropOldMedia(view: View, most: Load): Change[] {
  const load = loadOf(view);
  const open = openRequestOf(view);
  const changes: Change[] = [];
  for (const item of view.withMedia) {
    if (!exceeds(load, most)) break;
    if (item === open || mediaCount(item.message) === 0) continue;
    const change: Change = { op: "dropMedia", id: item.entry.id, text: DROPPED };
    load.bytes -= bytesOf(item.message) - bytesOf(applyChange(item.message, change));
    load.images -= mediaCount(item.message);
    changes.push(change);
  }
  return changes;
}
