import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { type Session, type ToolCallBlock, type ToolResultMessage, toolCallsOf } from "../../index.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import { extrasOf } from "./provider-fields.js";

const PAGE = 8;

interface Round {
  calls: ToolCallBlock[];
  results: ToolResultMessage[];
}

/**
 * What is stored of the graph's last answer, if that is the transcript's last too. The transcript is asked, and not a
 * note in memory, because a run may be resumed by another process.
 */
export async function storedRound(session: Session, state: BaseMessage[]): Promise<Round> {
  const answerId = state.findLast(AIMessage.isInstance)?.id;
  const results: ToolResultMessage[] = [];
  for (let page = await session.history({ limit: PAGE }); page[0]; ) {
    for (const entry of page.toReversed()) {
      if (entry.type !== "message") continue;
      const { message } = entry;
      if (message.role === "toolResult") results.push(message);
      if (message.role !== "assistant") continue;
      const isSame = extrasOf(message).id === answerId;
      return isSame ? { calls: toolCallsOf(message), results } : { calls: [], results: [] };
    }
    page = await session.history({ limit: PAGE, before: page[0].id });
  }
  return { calls: [], results: [] };
}

/** Stores results that no tool gave: a reviewer's refusal, or an objection from LangChain or another middleware. */
export async function storeOtherResults(session: Session, state: BaseMessage[]): Promise<void> {
  const given = state.slice(state.findLastIndex(AIMessage.isInstance) + 1).filter(ToolMessage.isInstance);
  if (given.length === 0) return;
  const { calls, results } = await storedRound(session, state);
  const open = new Set(calls.map(({ id }) => id));
  for (const { toolCallId } of results) open.delete(toolCallId);
  const missing = given.filter((result) => open.delete(result.tool_call_id));
  if (missing.length > 0) await session.append(missing.map(fromLangchainMessage));
}
