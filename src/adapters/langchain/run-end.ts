import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { type AssistantMessage, type Session, textOf, toolCallsOf } from "../../index.js";
import { ANSWER_PASSED, isFinalAnswer } from "../../transcript/message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { fromAnswer } from "./from-langchain-message.js";
import { extrasOf } from "./provider-fields.js";
import type { Run } from "./run.js";

/** Room for a round's results, and for messages that arrive during it. */
const RECENT = 64;

interface StoredAnswer {
  id: string;
  message: AssistantMessage;
  /** Neither a request nor the end of a run has come since. */
  isCurrent: boolean;
}

/** The latest answers that are not retracted, oldest first. Unlike `messages`, it has the silent ones. */
export async function recentAnswers(session: Session): Promise<StoredAnswer[]> {
  const entries = await session.history({ limit: RECENT });
  const retracted = new Set(entries.flatMap((entry) => retractionOf(entry)?.ids ?? []));
  const start = entries.findLastIndex((entry) =>
    entry.type === "custom"
      ? entry.customType === ANSWER_PASSED || entry.customType === "threadkeep.branch"
      : entry.threadkeep?.startsTurn || entry.threadkeep?.received,
  );
  return entries.flatMap((entry, at) =>
    entry.type === "message" && entry.message.role === "assistant" && !retracted.has(entry.id)
      ? { id: entry.id, message: entry.message, isCurrent: at > start }
      : [],
  );
}

/** Retracts the latest of the answers, with the parts of it that the provider gave before a pause. */
export async function retractLatest(session: Session, answers: StoredAnswer[]): Promise<void> {
  const isPart = ({ message, isCurrent }: StoredAnswer): boolean =>
    isCurrent && message.stopReason === "stop" && !isFinalAnswer(message) && toolCallsOf(message).length === 0;
  const start = answers.slice(0, -1).findLastIndex((answer) => !isPart(answer)) + 1;
  for (const { id } of answers.slice(start)) await session.retract(id);
}

/**
 * Makes the transcript end as the run does: with the answer that hooks have let pass, rewritten or added.
 * Gives whether there is a provisional answer to pass.
 */
export async function endRun(session: Session, { texts }: Run, state: BaseMessage[]): Promise<boolean> {
  const answers = await recentAnswers(session);
  const latest = answers.at(-1);
  const unjudged = latest?.isCurrent && latest.message.provisional ? latest : undefined;
  const last = state.at(-1);
  if (AIMessage.isInstance(last) && !last.tool_calls?.length) {
    const answer = fromAnswer(last);
    const isStored = answers.some(
      (stored) =>
        (textOf(stored.message) === textOf(answer) || texts.get(last.id) === last.text) &&
        (extrasOf(stored.message).id === last.id || (stored === latest && stored.isCurrent)),
    );
    if (!isStored) {
      const isKept = state.some((kept) => kept !== last && unjudged && kept.id === extrasOf(unjudged.message).id);
      if (unjudged && !isKept) await retractLatest(session, answers);
      await session.record({ ...answer, usage: undefined });
    }
  }
  return unjudged !== undefined;
}
