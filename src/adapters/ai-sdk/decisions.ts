import type { ModelMessage as SdkMessage } from "ai";
import { judgeReply } from "../../context/silence.js";
import { type Session, type SessionStatus, ThreadkeepError, textOf } from "../../index.js";
import { isFinalAnswer, wasInterrupted } from "../../transcript/message.js";
import { isRunByClient, openRequests } from "./approvals.js";
import { approvalResult } from "./provider-approvals.js";
import type { Recorder } from "./recorder.js";
import type { Settings } from "./sdk-types.js";
import type { Decision } from "./turn-input.js";

/** How far back a redelivered decision is recognised. */
const RECENT_MESSAGES = 200;

/** Whether the conversation only waits for an approval or for a client's results. */
export function awaitsDecision(status: SessionStatus, settings: Settings): boolean {
  const { pendingCalls } = status;
  if (openRequests(status).length > 0) return true;
  return pendingCalls.length > 0 && pendingCalls.every(({ name }) => isRunByClient(settings, name));
}

export function answersWhatWaits({ responses, results }: Decision, status: SessionStatus): boolean {
  const open = openRequests(status);
  return (
    responses.every(({ approvalId }) => open.some(({ request }) => request.approvalId === approvalId)) &&
    results.every(({ toolCallId }) => status.pendingCalls.some(({ id }) => id === toolCallId))
  );
}

export function nothingWaitsFor({ responses, results }: Decision): ThreadkeepError {
  const ids = [...responses.map(({ approvalId }) => approvalId), ...results.map(({ toolCallId }) => toolCallId)];
  return new ThreadkeepError(
    "INVALID_ARGUMENT",
    `No call waits for ${ids.length > 1 ? "one of " : ""}${ids.map((id) => JSON.stringify(id)).join(", ")}: it is unknown, was answered, or has lapsed. Send a message to have the model ask again.`,
  );
}

/** Set if this decision was carried out before. It has `text` if the model has answered since. */
export async function earlierOutcome(session: Session, { key }: Decision): Promise<{ text?: string } | undefined> {
  if (key === undefined) return undefined;
  const messages = (await session.messages({ limit: RECENT_MESSAGES })).map(({ message }) => message);
  const at = messages.findLastIndex((message) => Reflect.get(message, "decisionKey") === key);
  if (at < 0) return undefined;
  const answers = messages
    .slice(at)
    .filter((message) => message.role === "assistant")
    .filter((answer) => !wasInterrupted(answer));
  const answer = answers.find(isFinalAnswer) ?? answers.at(-1);
  return { text: answer && judgeReply(textOf(answer), { background: false }).text };
}

/** Stores the results that were given, and returns the messages from which the SDK carries out the approvals. */
export async function applyDecision(
  { responses, results, key }: Decision,
  status: SessionStatus,
  recorder: Recorder,
): Promise<SdkMessage[]> {
  recorder.decisionKey = key;
  const open = openRequests(status);
  const responseTo = (id: string): Decision["responses"][number] | undefined =>
    responses.find(({ approvalId }) => approvalId === id);
  const decided = open.filter(({ request }) => responseTo(request.approvalId));
  for (const result of results) await recorder.saveResult(result);
  for (const { call, request } of decided)
    if (call.providerExecuted && responseTo(request.approvalId)?.approved)
      await recorder.saveResult(approvalResult(call));
  return [
    { role: "assistant", content: decided.flatMap(({ call, request }) => [call, request]) },
    { role: "tool", content: [...responses, ...results] },
  ];
}
