import type { Agent, AgentInputItem, RunState } from "@openai/agents";
import { ThreadkeepError, type ToolCallBlock, toolCallsOf } from "../../index.js";
import { isSameJson } from "../../shared/json.js";
import { toMessages } from "./to-messages.js";

export type PausedState = Pick<
  RunState<unknown, Agent>,
  "getInterruptions" | "currentAgent" | "toJSON" | "history" | "_context"
>;

/** Whether these are the calls that the run paused on. If not, it would run tools that have run, or that have lapsed. */
export function isPausedOn(state: PausedState, pending: readonly ToolCallBlock[]): boolean {
  const interruptions = state.getInterruptions();
  if (interruptions.length > 0 && pending.length === 0) return false;
  const output = (state.toJSON().lastModelResponse?.output ?? []) as AgentInputItem[];
  const asked = toMessages(output).flatMap((message) => (message.role === "assistant" ? toolCallsOf(message) : []));
  // Some servers use a call id again in each answer.
  const wasAsked = ({ id, name, arguments: args }: ToolCallBlock): boolean =>
    asked.some((call) => call.id === id && call.name === name && isSameJson(asJson(call.arguments), args));
  // The request of an agent that is used as a tool has no call in this conversation.
  const own = interruptions.flatMap(({ agent, rawItem }) =>
    agent === state.currentAgent && "callId" in rawItem && rawItem.callId ? rawItem.callId : [],
  );
  return pending.every(wasAsked) && own.every((id) => pending.some((call) => call.id === id));
}

const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

export function notPaused(key: string): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_ARGUMENT",
    `${key} is not waiting for this RunState: it has been resumed, reset or has moved on. Start a new turn.`,
  );
}
