import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { type Session, ThreadkeepError } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { type WorkOutcome, watchOf } from "../../shared/turn-watch.js";
import { ANSWER_PASSED, isFinalAnswer } from "../../transcript/message.js";
import { unseenMessages } from "../shared/unseen-messages.js";
import { fromAnswer, fromLangchainMessage } from "./from-langchain-message.js";
import { type Judged, messagesOfRun, type Run, runsBySession } from "./run.js";
import { endRun, recentAnswers, retractLatest } from "./run-end.js";
import { keepInput } from "./run-input.js";
import { judgedAtPause, notePause, noteUnchecked } from "./run-pause.js";
import { unseenRound } from "./run-round.js";
import { LIMIT, type Stop, stopBy, stopOf } from "./run-stop.js";

/** Stores what the hooks have made of the input, and of the last round of tools. */
export async function keepJudged(session: Session, run: Run, state: BaseMessage[]): Promise<void> {
  if (run.input) await keepInput(session, run.input, state);
  if (run.judging === "results") await keepRound(session, run, state);
  run.input = run.roundId = run.judging = undefined;
}

async function keepRound(session: Session, { texts }: Run, state: BaseMessage[]): Promise<void> {
  const at = state.findLastIndex((message) => AIMessage.isInstance(message) && message.tool_calls?.length);
  const answer = state[at];
  if (!AIMessage.isInstance(answer)) return;
  const results = state.slice(at + 1).filter(ToolMessage.isInstance);
  const isSame = (id: string | undefined, text: string): boolean => (texts.get(id) ?? text) === text;
  if (isSame(answer.id, answer.text) && results.every(({ tool_call_id, text }) => isSame(tool_call_id, text))) return;
  const stored = await unseenRound(session);
  if (!stored) return;
  const isKept = isSame(answer.id, answer.text);
  await (isKept ? session.retract(stored.id) : retractLatest(session, await recentAnswers(session)));
  const again = isKept ? stored.message : fromAnswer(answer);
  // Results that came in one write with their call would be taken for late ones of the retracted answer.
  await session.append({ ...again, usage: undefined });
  await session.append(results.map(fromLangchainMessage));
}

/** Retracts what the hooks were judging when they ended the run. */
async function block(session: Session, run: Judged, settle: boolean): Promise<void> {
  for (const { id } of run.input?.stored ?? []) await session.retract(id);
  if (run.judging === "input") return;
  if (run.roundId) await session.retract(run.roundId);
  else if (!run.isWithdrawn) {
    const answers = await recentAnswers(session);
    const answer = answers.at(-1);
    if (!answer?.isCurrent) return;
    await retractLatest(session, answers);
    if (isFinalAnswer(answer.message)) return;
  }
  // Only a final answer settles a request. Left open, it would be tried again, and tools that have run with it.
  if (settle) await session.append({ role: "assistant", content: [], stopReason: "stop" });
}

export async function pass(session: Session, run: Run): Promise<void> {
  if (run.owesPass) await session.append({ type: "custom", customType: ANSWER_PASSED });
  run.owesPass = false;
}

/** For a run that came to its end, in the usual way or by a jump. */
export async function finishRun(session: Session, run: Run, state: BaseMessage[], jumped: boolean): Promise<void> {
  const last = state.at(-1);
  const refusal = AIMessage.isInstance(last) && !last.tool_calls?.length && !run.texts.has(last.id) ? last : undefined;
  const isBlocked = run.input !== undefined || (jumped && (refusal !== undefined || run.judging === "results"));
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
  run.input = run.roundId = undefined;
  // Hooks that come after this one may still object.
  run.judging = refusal || !AIMessage.isInstance(last) ? undefined : "answer";
}

/** LangChain tells no middleware that another has thrown or jumped to the end, so the turn does. */
export async function afterWork(given: object, outcome: WorkOutcome): Promise<void> {
  const session = given as Session;
  const run = runsBySession.get(session);
  runsBySession.delete(session);
  if (session.signal?.aborted || run?.hasFailed) return;
  // LangGraph marks an error that came out of a node.
  const error = "error" in outcome && isObject(outcome.error) && "pregelTaskId" in outcome.error && outcome.error;
  const stop = stopBy(error);
  if (stop !== "cut") {
    const judged = run ?? (await judgedWithoutUs(session));
    // The failing turn withdraws a final answer itself, and leaves its question waiting.
    if (stop === "failed" && (await recentAnswers(session)).at(-1)?.message.provisional && judged?.judging === "answer")
      return;
    if (judged && isBlockedBy(stop, judged)) await block(session, judged, stop === "refused");
    else if (judged && !run && watchOf(session)?.hasInput) await noteUnchecked(session, judged);
  } else if (run && ("value" in outcome || run.ending)) await settle(session, run);
}

/** Input and results that a hook failed to judge wait, and the next run shows them again. An answer is asked for anew. */
const isBlockedBy = (stop: Stop, { judging }: Judged): boolean =>
  judging !== undefined && (stop === "refused" || (stop === "failed" && judging === "answer"));

/** What was before a hook that threw ahead of our first one: the turn's own message, or what a run had paused on. */
async function judgedWithoutUs(session: Session): Promise<Judged | undefined> {
  const watch = watchOf(session);
  if (!watch || watch.hasStepped) return undefined;
  if (!watch.hasInput) return judgedAtPause(session);
  return { judging: "input", input: { stored: (await unseenMessages(session)).slice(-1) } };
}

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
    if (stop === "paused") return notePause(session, run);
    // A final answer that no hook has passed cannot stay, whatever stopped the run.
    if (isBlockedBy(stop, run) || (isFinal && run.judging === "answer")) await block(session, run, true);
  } else if (run.owesPass && (await stopOf(run)) === "paused") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "An afterAgent hook paused on the answer after it was stored, so it is withdrawn. List threadkeepMiddleware() first.",
    );
  }
  await pass(session, run);
}
