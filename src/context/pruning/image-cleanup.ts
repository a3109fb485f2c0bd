import { memoByIdentity } from "../../shared/memo.js";
import {
  blocksOf,
  isFinalAnswer,
  isImage,
  isText,
  type ModelMessage,
  wasInterrupted,
} from "../../transcript/message.js";
import type { Change } from "../edit.js";
import { isUserInput } from "../open-request.js";
import { pinChangeOf } from "../pins.js";
import type { Item, View } from "../view.js";
import { hasMediaReference } from "./media-references.js";

const COMPLETED_TURNS_KEPT = 3;
const IMAGE = "[image data removed - already processed by model]";
const REFERENCE = "[media reference removed - already processed by model]";

/** Takes images, and references to them, out of old turns. Only a new turn makes another one old. */
export function planImageCleanup({ items }: View): Change[] {
  const withImages = items.filter(({ message }) => message.role !== "assistant" && showsImages(message));
  const firstKept = withImages.length === 0 ? 0 : (turnStarts(items).at(-1 - COMPLETED_TURNS_KEPT) ?? 0);
  const old = new Set(items.slice(0, firstKept));
  return withImages
    .filter((item) => old.has(item))
    .filter(({ entry }) => entry.type !== "branch_summary" && !pinChangeOf(entry))
    .map(({ entry }) => ({ op: "cleanImages", id: entry.id, image: IMAGE, reference: REFERENCE }));
}

const showsImages = memoByIdentity((message: ModelMessage): boolean =>
  blocksOf(message).some((block) => isImage(block) || (isText(block) && hasMediaReference(block.text))),
);

/** The index of each user message that follows a completed turn. A turn that got no answer is part of the next. */
function turnStarts(items: readonly Item[]): number[] {
  const starts: number[] = [];
  let answer: ModelMessage | undefined;
  for (const [at, item] of items.entries()) {
    const { stored, entry } = item;
    if (entry.threadkeep?.interjected) continue;
    if (stored.role === "assistant" && !wasInterrupted(stored)) answer = stored;
    // In a tool loop a user message only steers, unless the host began a turn with it.
    if (answer && isUserInput(item) && (isFinalAnswer(answer) || entry.threadkeep?.startsTurn)) {
      starts.push(at);
      answer = undefined;
    }
  }
  return starts;
}
