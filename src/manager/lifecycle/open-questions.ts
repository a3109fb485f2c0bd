import { editDraft } from "../../context/edit.js";
import { progressOf } from "../../context/progress.js";
import type { Item } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { pendingOf } from "../../store/pending.js";
import { type Entry, entryFrom } from "../../transcript/entry.js";
import { completeCallsOf } from "../../transcript/pairs.js";
import { chained } from "../../transcript/successor.js";
import type { Arrival } from "../core/arrival.js";
import { separateChatOf, waitingChatOf } from "./inbox.js";
import type { Kept } from "./reset.js";

/** Whether, in a session that chats share, a received message from another chat than this one's is unanswered. */
export function owesOtherChat({ row, log }: Conversation, arrival: Arrival): boolean {
  const chat = separateChatOf(arrival);
  if (chat === undefined || !log || !pendingOf(row).unanswered?.received) return false;
  return (waitingChatOf(log.view) ?? chat) !== chat;
}

/** Adds the received messages that have no answer yet, and the tool rounds made for them, so that no tool runs twice. */
export function withOpenQuestions(kept: Kept, { row, log }: Conversation, now: number): Kept {
  const { received, failed } = pendingOf(row).unanswered ?? {};
  if (!received || !log) return kept;
  const { items } = log.view;
  // A message that fails in a fresh session too must not make every later one fail.
  const questions = new Set(
    progressOf(log.view).waiting.filter(
      ({ entry: { threadkeep } }) => threadkeep?.received && !(failed && threadkeep.carriedOver),
    ),
  );
  const first = items.findIndex((item) => questions.has(item));
  if (first < 0) return kept;

  const carried = items.slice(first).flatMap((item): Entry[] => {
    if (questions.has(item)) return [{ ...item.entry, threadkeep: { received: true, carriedOver: true } }];
    return isOfToolRound(item) ? [{ ...item.entry, threadkeep: undefined }] : [];
  });
  // Reported sizes and signed thinking hold only for the history that they had.
  const edit = entryFrom(editDraft({ reason: "reset", changes: [], dropThinking: true }), now);
  return {
    entries: chained([...kept.entries, ...carried, ...(carried.length > questions.size ? [edit] : [])]),
    fields: (old) => ({ ...kept.fields(old), unanswered: { received: true } }),
  };
}

/** A request for approval ends with its session. */
function isOfToolRound({ stored, isRetracted, unanswered }: Item): boolean {
  if (isRetracted || stored.role === "user") return false;
  if (stored.role === "toolResult") return true;
  const calls = completeCallsOf(stored);
  return calls.length > 0 && !(unanswered > 0 && calls.some((call) => call.awaitingApproval));
}
