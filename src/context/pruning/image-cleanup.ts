import { mediaOf } from "../../transcript/media.js";
import {
  type Block,
  blocksOf,
  isFinalAnswer,
  isSystemEvent,
  isText,
  type ModelMessage,
  wasInterrupted,
} from "../../transcript/message.js";
import { isReminder } from "../../transcript/own-entries.js";
import type { Change } from "../edit.js";
import { hasMediaReference } from "../media-references.js";
import { isUserInput } from "../open-request.js";
import { pinChangeOf } from "../pins.js";
import type { Item, View } from "../view.js";

const COMPLETED_TURNS_KEPT = 3;
const IMAGE = "[image data removed - already processed by model]";
const REFERENCE = "[media reference removed - already processed by model]";

/** Takes images, and references to them, out of old turns. Only a user's new turn makes another one old. */
export function planImageCleanup(
  { items, withMedia }: Pick<View, "items" | "withMedia">,
  keepsAttachments: boolean = false,
): Change[] {
  const lastRequest = items.findLastIndex(({ entry }) => entry.threadkeep?.request);
  if (items.findLastIndex(isUserInput) <= lastRequest) return [];
  const end = firstKept(items, items.length);
  if (end === 0) return [];
  // The text of what was old at the last request has been searched.
  const newlyOld = items.slice(firstKept(items, Math.max(0, lastRequest)), end);
  const oldMedia = withMedia.filter(({ index }) => index < (items[end]?.index ?? 0));
  return [...new Set([...oldMedia, ...newlyOld])]
    .filter((item) => !(keepsAttachments && isUserInput(item)))
    .filter(({ entry, message }) => entry.type !== "branch_summary" && !pinChangeOf(entry) && showsImages(message))
    .map(({ entry }) => ({ op: "cleanImages", id: entry.id, image: IMAGE, reference: REFERENCE }));
}

function showsImages(message: ModelMessage): boolean {
  const shows = (block: Block): boolean =>
    mediaOf(block)?.kind === "image" || (isText(block) && hasMediaReference(block.text));
  return message.role !== "assistant" && blocksOf(message).some(shows);
}

/** Where the turns that keep their images begin, going by the items before `end`. It looks no further back than it must. */
function firstKept(items: readonly Item[], end: number): number {
  for (let reach = 32; ; reach *= 4) {
    const from = Math.max(0, end - reach);
    const start = turnStarts(items.slice(from, end)).at(-1 - COMPLETED_TURNS_KEPT);
    if (start !== undefined) return from + start;
    if (from === 0) return 0;
  }
}

/** The index of each user message that follows a user's completed turn. A turn that got no answer is part of the next. */
function turnStarts(items: readonly Item[]): number[] {
  const starts: number[] = [];
  let answer: ModelMessage | undefined;
  let isInEvent = false;
  items.forEach((item, at) => {
    const { stored, entry } = item;
    if (entry.threadkeep?.interjected) return;
    if (isUserInput(item) || isReminder(entry)) isInEvent = isSystemEvent(stored);
    if (isInEvent) return;
    if (stored.role === "assistant" && !wasInterrupted(stored)) answer = stored;
    // In a tool loop a user message only steers, unless the host began a turn with it.
    if (answer && isUserInput(item) && (isFinalAnswer(answer) || entry.threadkeep?.startsTurn)) {
      starts.push(at);
      answer = undefined;
    }
  });
  return starts;
}
