import {
  GuardrailExecutionError,
  InputGuardrailTripwireTriggered,
  OutputGuardrailTripwireTriggered,
  type RunContext,
  ToolCallError,
  ToolInputGuardrailTripwireTriggered,
  ToolOutputGuardrailTripwireTriggered,
} from "@openai/agents";
import type { AssistantMessage, Session } from "../../index.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { entriesBack } from "../shared/entries-back.js";
import { unseenMessages } from "../shared/unseen-messages.js";
import type { InputMessage } from "./run-input.js";
import { inputGuardrailsOf, type RunSetup } from "./run-setup.js";
import { toItems } from "./to-items.js";

/** Whether a guardrail stopped the run on purpose. */
export function isTripwire(error: unknown): boolean {
  const ofTool = error instanceof ToolCallError ? error.error : error;
  return (
    error instanceof InputGuardrailTripwireTriggered ||
    error instanceof OutputGuardrailTripwireTriggered ||
    ofTool instanceof ToolInputGuardrailTripwireTriggered ||
    ofTool instanceof ToolOutputGuardrailTripwireTriggered
  );
}

/** Retracts what a guardrail blocked, or failed to judge. `hasAnswer` says that the last stored answer is this run's. */
export async function retractBlocked(
  session: Session,
  error: unknown,
  input: readonly InputMessage[],
  hasAnswer: boolean,
): Promise<void> {
  if (!isTripwire(error) && !(error instanceof GuardrailExecutionError)) return;
  // A parallel input guardrail lets the model answer first, and that answer may repeat the input.
  const answer = hasAnswer ? await retractLastAnswer(session) : undefined;
  if (error instanceof InputGuardrailTripwireTriggered) for (const { id } of input) await session.retract(id);
  // Only a final answer settles a request. Left open, it would be tried again, and tools that have run with it.
  else if (answer && !isFinalAnswer(answer))
    await session.append({ role: "assistant", content: [], stopReason: "stop" });
}

/** The SDK judges no input when a run resumes, yet the model is about to get what was said during the pause. */
export async function judgeOverheard(session: Session, setup: RunSetup, context: RunContext): Promise<void> {
  const guardrails = inputGuardrailsOf(setup);
  const overheard = guardrails.length > 0 ? await unseenMessages(session) : [];
  if (overheard.length === 0) return;
  const args = { agent: setup.agent, input: toItems(overheard.map(({ message }) => message)), context };
  const verdicts = await Promise.all(guardrails.map((guardrail) => guardrail.execute(args)));
  if (verdicts.some(({ tripwireTriggered }) => tripwireTriggered))
    for (const { id } of overheard) await session.retract(id);
}

export async function retractLastAnswer(session: Session): Promise<AssistantMessage | undefined> {
  for await (const entry of entriesBack(session)) {
    if (entry.type !== "message" || entry.message.role !== "assistant") continue;
    await session.retract(entry.id);
    return entry.message;
  }
  return undefined;
}
