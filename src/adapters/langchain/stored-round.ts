import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import {
  type AssistantMessage,
  type Message,
  type Session,
  ThreadkeepError,
  type ToolCallBlock,
  type ToolResultMessage,
  toolCallsOf,
} from "../../index.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import { extrasOf } from "./provider-fields.js";

/** Room for the answer itself, and for messages that arrive during its round. */
const OTHER_MESSAGES = 32;

interface Round {
  /** The calls that can still be given a result. */
  pending: ToolCallBlock[];
  results: ToolResultMessage[];
}

/**
 * What is stored of the graph's last answer, if that is the transcript's last too. The transcript is asked, and not a
 * note in memory, because a run may be resumed by another process.
 */
export async function storedRound(session: Session, state: BaseMessage[]): Promise<Round> {
  const own = state.findLast(AIMessage.isInstance);
  const { pendingCalls } = await session.status();
  const shown = await session.messages({ limit: (own?.tool_calls?.length ?? 0) + OTHER_MESSAGES });
  const at = shown.findLastIndex(({ message }) => isAnswerWith(message, pendingCalls));
  // Some servers use a call id again in each answer.
  const { id = own?.id } = extrasOf(shown[at]?.message ?? {});
  if (id !== own?.id) return { pending: [], results: [] };
  const results = shown.slice(at + 1).flatMap(({ message }) => (message.role === "toolResult" ? message : []));
  return { pending: pendingCalls, results };
}

/** Stores results that no tool gave: a reviewer's refusal, or an objection from LangChain or another middleware. */
export async function storeOtherResults(session: Session, state: BaseMessage[]): Promise<void> {
  const given = state.slice(state.findLastIndex(AIMessage.isInstance) + 1).filter(ToolMessage.isInstance);
  if (given.length === 0) return;
  const { pending, results } = await storedRound(session, state);
  if (pending.length + results.length === 0 && ToolMessage.isInstance(state.at(-1))) refuseOutsideTurn(session);
  const open = new Set(pending.map(({ id }) => id));
  const missing = given.filter((result) => open.delete(result.tool_call_id));
  if (missing.length > 0) await session.append(missing.map(fromLangchainMessage));
}

/** The last answer, if it still waits for someone's decision. */
export async function pausedAnswer(session: Session): Promise<AssistantMessage | undefined> {
  const { pendingCalls } = await session.status();
  if (!pendingCalls.some((call) => call.awaitingApproval)) return undefined;
  return (await session.context()).messages.findLast((message) => isAnswerWith(message, pendingCalls));
}

/** The answers of system turns may have come since the one whose calls wait. */
function isAnswerWith(message: Message, [call]: readonly ToolCallBlock[]): message is AssistantMessage {
  if (message.role !== "assistant") return false;
  return (
    !call?.awaitingApproval ||
    toolCallsOf(message).some(({ name, awaitingApproval }) => awaitingApproval && name === call.name)
  );
}

/**
 * Ends a run that was resumed from a point that the conversation has left. In a turn the run goes on instead, with what
 * does wait: to fail the turn would cast doubt on a newer approval.
 */
export function refuseOutsideTurn({ key, signal }: Session): void {
  if (signal) return;
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    `${key} is not waiting for this run's tool calls: it has been resumed, reset or has moved on. Start a new turn.`,
  );
}
