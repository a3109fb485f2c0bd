import type { Sizer } from "../budget/sizer.js";
import { type Entry, entryFrom } from "../transcript/entry.js";
import { type Block, isFinalAnswer, type ModelMessage, type UserMessage } from "../transcript/message.js";
import { modelMessageOf, timeOf } from "../transcript/model-message.js";
import { retractionOf, stopCauseOf } from "../transcript/own-entries.js";
import { isRecallEntry, type RecallBlock, recallBlockOf } from "../transcript/recall-entry.js";
import { type Change, type Edit, editDraft, editOf } from "./edit.js";

// Recalled blocks are no items of a view. They join it only in a request, so nothing else can take one for a message.

/** The reason in the edits that take blocks out. */
export const RECALL = "recall";

/** A block that the model is shown. */
export interface Shown {
  entry: Entry;
  /** The entry's index in the branch. */
  index: number;
  block: RecallBlock;
}

export const quotesAnother = ({ sources }: RecallBlock): boolean => sources.some(({ key }) => key !== undefined);

/** Another conversation cannot tell this one of a retraction, and a picture is costly to keep. */
export const lastsOneTurn = ({ block }: Shown): boolean => block.picture !== undefined || quotesAnother(block);

/** The blocks that are still in force, oldest first, and the indexes at which others left without an edit. */
export function blocksIn(branch: readonly Entry[], from: number): { shown: Shown[]; edits: number[] } {
  let shown: Shown[] = [];
  let hasFleeting = false;
  const edits: number[] = [];
  for (let index = from; index < branch.length; index++) {
    const entry = branch[index] as Entry;
    if (entry.type === "custom") {
      shown = blocksAfter(entry, index, shown);
      hasFleeting = shown.some(lastsOneTurn);
    }
    if (!hasFleeting || !endsTurn(entry)) continue;
    shown = shown.filter((one) => !lastsOneTurn(one));
    hasFleeting = false;
    edits.push(index);
  }
  return { shown, edits };
}

function blocksAfter(entry: Entry, index: number, shown: Shown[]): Shown[] {
  const block = recallBlockOf(entry);
  if (block?.text) return [...shown, { entry, index, block }];
  const retraction = retractionOf(entry);
  if (retraction) return shown.filter((one) => !mayRepeat(one.block, retraction.ids));
  const edit = editOf(entry);
  return edit ? shown.filter((one) => !edit.changes.some(({ id }) => id === one.entry.id)) : shown;
}

/** A note or another conversation may hold a retracted message's words under an id of its own. */
function mayRepeat({ before, sources }: RecallBlock, ids: readonly string[]): boolean {
  return ids.includes(before) || sources.some(({ id, key, file }) => ids.includes(id) || (key ?? file) !== undefined);
}

function endsTurn(entry: Entry): boolean {
  if (entry.threadkeep?.startsTurn || stopCauseOf(entry)) return true;
  const message = entry.threadkeep?.interjected ? null : modelMessageOf(entry);
  return message !== null && isFinalAnswer(message);
}

export function removalOf(blocks: readonly Shown[]): Edit {
  return { reason: RECALL, changes: blocks.map(({ entry }) => ({ op: "clear", id: entry.id, text: "" })) };
}

/** An edit that takes blocks out changes no message, which spares its readers an index of them all. */
export const changesToMessages = ({ reason, changes }: Edit): readonly Change[] => (reason === RECALL ? [] : changes);

/** A block's entry keeps its place in a copy, since a request may refer to it. */
export const withoutBlock = (entry: Entry): Entry =>
  entry.type === "custom" && isRecallEntry(entry) ? { ...entry, data: undefined } : entry;

/** A copy of a branch that has no blocks, and an edit to say that its answers were given to more. */
export function withoutRecalled(entries: readonly Entry[], now: number): Entry[] {
  const copy = entries.map(withoutBlock);
  return entries.some(recallBlockOf) ? [...copy, entryFrom(editDraft(removalOf([])), now)] : copy;
}

/** It has the fields of any other user's message, since each further shape slows all code that reads messages. */
function messageFor({ text }: RecallBlock, timestamp: number, ...pictures: Block[]): UserMessage {
  return { role: "user", content: [{ type: "text", text }, ...pictures], timestamp };
}

const textMessages = new WeakMap<RecallBlock, UserMessage>();

function textMessageOf({ block, entry }: Shown): UserMessage {
  const message = textMessages.get(block) ?? messageFor(block, timeOf(entry));
  textMessages.set(block, message);
  return message;
}

/** A picture's bytes are stored only with its own message, and are read from there. */
const withPictures = new WeakMap<RecallBlock, UserMessage>();

export function attachPicture({ block, entry }: Shown, picture: Block): void {
  withPictures.set(block, messageFor(block, timeOf(entry), picture));
}

export const lacksPicture = ({ block }: Shown): boolean => block.picture !== undefined && !withPictures.has(block);

export const blockMessageOf = (shown: Shown): ModelMessage => withPictures.get(shown.block) ?? textMessageOf(shown);

export function withCount(block: RecallBlock, sizer: Sizer): RecallBlock {
  return { ...block, counted: sizer.message(messageFor(block, 0)) };
}

/** In the counter's tokens. */
export const countBlock = (shown: Shown, sizer: Sizer): number =>
  (shown.block.counted ?? sizer.message(textMessageOf(shown))) + (shown.block.picture?.tokens ?? 0);
