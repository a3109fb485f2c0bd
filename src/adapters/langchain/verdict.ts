import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { Session } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { watchOf, type WorkOutcome } from "../../shared/turn-watch.js";
import { ANSWER_PASSED, isFinalAnswer } from "../../transcript/message.js";
import { fromAnswer, fromLangchainMessage } from "./from-langchain-message.js";
import { messagesOfRun, type Run, runsBySession } from "./run.js";
import { endRun, recentAnswers, retractLatest } from "./run-end.js";
import { keepInput, unseenMessages } from "./run-input.js";
import { isObjection, LIMIT, stopOf } from "./run-stop.js";

/** Stores what the hooks have made of the input, or of the last round of tools. */
export async function keepJudged(session: Session, run: Run, state: BaseMessage[]): Promise<void> {
  if (run.input) await keepInput(session, run.input, state);
  else if (run.judging === "results") await keepRound(session, run, state);
  run.input = run.judging = undefined;
}

async function keepRound(session: Session, { texts }: Run, state: BaseMessage[]): Promise<void> {
  const at = state.findLastIndex((message) => AIMessage.isInstance(message) && message.tool_calls?.length);
  const answer = state[at];
  if (!AIMessage.isInstance(answer)) return;
  const results = state.slice(at + 1).filter(ToolMessage.isInstance);
  const isSame = (id: string | undefined, text: string): boolean => (texts.get(id) ?? text) === text;
  if (isSame(answer.id, answer.text) && results.every(({ tool_call_id, text }) => isSame(tool_call_id, text))) return;
  const answers = await recentAnswers(session);
  const stored = answers.at(-1);
  if (!stored || isFinalAnswer(stored.message)) return;
  const isKept = isSame(answer.id, answer.text);
  await retractLatest(session, isKept ? [stored] : answers);
  const again = isKept ? stored.message : fromAnswer(answer);
  // Results that came in one write with their call would be taken for late ones of the retracted answer.
  await session.append({ ...again, usage: undefined });
  await session.append(results.map(fromLangchainMessage));
}

/** Retracts what the hooks were judging when they ended the run. */
async function block(session: Session, run: Pick<Run, "judging" | "input">, settle: boolean): Promise<void> {
  for (const { id } of run.input?.stored ?? []) await session.retract(id);
  if (run.judging === "input") return;
  const answers = await recentAnswers(session);
  const answer = answers.at(-1);
  if (!answer?.isCurrent) return;
  await retractLatest(session, answers);
  // Only a final answer settles a request. Left open, it would be tried again, and tools that have run with it.
  if (settle && !isFinalAnswer(answer.message))
    await session.append({ role: "assistant", content: [], stopReason: "stop" });
}

export async function pass(session: Session, run: Run): Promise<void> {
  if (run.owesPass) await session.append({ type: "custom", customType: ANSWER_PASSED });
  run.owesPass = false;
}

/** For a run that came to its end, in the usual way or by a jump. */
export async function finishRun(session: Session, run: Run, state: BaseMessage[], jumped: boolean): Promise<void> {
  const last = state.at(-1);
  const refusal = AIMessage.isInstance(last) && !last.tool_calls?.length && !run.texts.has(last.id) ? last : undefined;
  const isBlocked = run.judging === "input" || (jumped && (refusal !== undefined || run.judging === "results"));
  if (run.judging && isBlocked && !LIMIT.test(refusal?.text ?? "")) await block(session, run, !refusal);
  else await keepJudged(session, run, state);
  run.owesPass = (await endRun(session, run, state)) || run.owesPass;
  // A `returnDirect` tool has given the reply.
  if (
    ToolMessage.isInstance(last) &&
    !jumped &&
    (await session.messages({ limit: 1 }))[0]?.message.role === "toolResult"
  )
    await session.append({ role: "assistant", content: last.text, stopReason: "stop" });
  if (!watchOf(session)) await pass(session, run);
  run.ending = last;
  run.input = undefined;
  // Hooks that come after this one may still object.
  run.judging = refusal || !AIMessage.isInstance(last) ? undefined : "answer";
}

/** LangChain tells no middleware that another has thrown or jumped to the end, so the turn does. */
export async function afterWork(given: object, outcome: WorkOutcome): Promise<void> {
  const session = given as Session;
  const run = runsBySession.get(session);
  runsBySession.delete(session);
  if (session.signal?.aborted || run?.hasFailed) return;
  if ("error" in outcome && isVerdict(outcome.error)) {
    const watch = watchOf(session);
    if (run?.judging) await block(session, run, true);
    // A hook before our first one has thrown.
    else if (!run && watch?.hasInput && !watch.hasStepped)
      for (const { id } of (await unseenMessages(session)).slice(-1)) await session.retract(id);
  } else if (run && ("value" in outcome || run.ending)) await settle(session, run);
}

/** LangGraph marks an error that came out of a node. */
const isVerdict = (error: unknown): boolean => isObject(error) && "pregelTaskId" in error && isObjection(error);

/** Catches up with what the hooks did after the last of ours. */
async function settle(session: Session, run: Run): Promise<void> {
  const state = messagesOfRun(run);
  const last = state.at(-1);
  const jumped = run.read("jumpTo") === "end";
  const isFinal = AIMessage.isInstance(last) && !last.tool_calls?.length;
  const hasMoved = run.ending ? run.ending.id !== last?.id || run.ending.text !== last?.text : jumped;
  if (hasMoved) await finishRun(session, run, state, jumped);
  else if (run.judging && !run.ending) {
    const stop = await stopOf(run);
    if (stop === "paused") return;
    // A final answer that no hook has passed cannot stay, whatever stopped the run.
    if (stop === "refused" || (isFinal && run.judging === "answer")) await block(session, run, true);
  }
  await pass(session, run);
}
