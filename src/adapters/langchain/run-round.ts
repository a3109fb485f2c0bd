import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { type AssistantMessage, type Session, type ToolResultMessage, toolCallsOf } from "../../index.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { messagesBack } from "../shared/entries-back.js";
import { extrasOf } from "./provider-fields.js";
import type { Run } from "./run.js";
import { isLimitNotice } from "./run-stop.js";
import { toLangchainMessage, toToolMessage } from "./to-langchain-message.js";

export interface UnseenRound {
  id: string;
  message: AssistantMessage;
  results: ToolResultMessage[];
}

/** The last calls and their results, unless the model has answered since. Only that shows that the hooks passed them. */
export async function unseenRound(session: Session): Promise<UnseenRound | undefined> {
  const results: ToolResultMessage[] = [];
  for await (const { entry, isRetracted } of messagesBack(session)) {
    const { id, message } = entry;
    if (message.role === "toolResult" && !isRetracted) results.unshift(message);
    if (message.role !== "assistant") continue;
    if (toolCallsOf(message).length > 0)
      return results.length > 0 && !isRetracted ? { id, message, results } : undefined;
    // A system turn may be answered before a call is approved.
    if (results.length === 0 && !isLimitNotice(message)) break;
  }
  return undefined;
}

/** Makes the results that an earlier run left behind a part of what this run's hooks judge. */
export async function adoptRound(session: Session, run: Run): Promise<UnseenRound | undefined> {
  const round = await unseenRound(session);
  // A round that still waits for a decision comes through the graph again.
  if (!round || (await session.status()).pendingCalls.some((call) => call.awaitingApproval)) return undefined;
  for (const result of round.results) run.texts.set(result.toolCallId, toToolMessage(result).text);
  Object.assign(run, { judging: "results", roundId: round.id });
  return round;
}

/** The graph's messages with the round at their end, where hooks look for it. Plain objects stay out of the stream. */
export function endingIn({ message, results }: UnseenRound, state: BaseMessage[]): object[] {
  const { id = randomUUID() } = extrasOf(message);
  const start = state.findIndex((other) => other.id === id);
  const isCopy = (other: BaseMessage, at: number): boolean =>
    start >= 0 && (at === start || (at > start && ToolMessage.isInstance(other)));
  return [
    ...state.filter((other, at) => !isCopy(other, at)),
    { ...toLangchainMessage(message).lc_kwargs, role: "assistant", id },
    ...results.map((result) => ({ ...toToolMessage(result).lc_kwargs, role: "tool", id: randomUUID() })),
  ];
}
