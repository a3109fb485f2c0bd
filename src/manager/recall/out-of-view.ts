import type { Item, View } from "../../context/view.js";
import { followsReset } from "../../conversation/ancestry.js";
import type { Conversation } from "../../conversation/conversation.js";
import { searchedText } from "../../recall/original.js";
import { memoByIdentity } from "../../shared/memo.js";
import type { Header } from "../../transcript/entry.js";
import type { ModelMessage } from "../../transcript/message.js";
import { omissionOf } from "../../transcript/omission.js";
import type { Runtime } from "../core/runtime.js";

// What can be told without the index, which is loaded only once something has left the view.

const RESET_REASONS = ["daily", "idle", "manual"] as const;
/** Less history than this is indexed as quickly as a stored index is read. */
export const LEAST_STORED_CHARS: number = 64 * 1024;

/** Whether a reset came just before this transcript, and is no wall. */
export function seesBehind({ config }: Runtime, header: Header | undefined): boolean {
  const { resetReason } = header?.threadkeep ?? {};
  // A header without a reason may follow any kind of reset.
  const reasons = resetReason === undefined ? RESET_REASONS : [resetReason];
  const isOpen = reasons.every((reason) => config.recall.acrossResets.includes(reason));
  return isOpen && followsReset(header);
}

const hasOtherText = memoByIdentity((message: ModelMessage) =>
  memoByIdentity((stored: ModelMessage) => searchedText(message) !== searchedText(stored)),
);

/** Whether an edit has cleared or shortened its text. */
export function isCut({ entry, message, stored }: Item): boolean {
  return (omissionOf(entry)?.textChars ?? 0) > 0 || (message !== stored && hasOtherText(message)(stored));
}

const hasLostText = ({ compaction, edits, items }: View): boolean =>
  compaction !== undefined || (edits.length > 0 && items.some(isCut));

/** False if the model sees all that is within this key's reach. */
export function mayHavePast(runtime: Runtime, { usableLog: log }: Conversation): boolean {
  if (!log) return false;
  const { header } = log.reader;
  const isFork = header?.threadkeep && header.threadkeep.previousSessionId === undefined;
  const isCopy = header?.parentSession !== undefined && !isFork;
  return isCopy || seesBehind(runtime, header) || hasLostText(log.view);
}
