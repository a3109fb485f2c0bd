import { type AgentInputItem, RunState } from "@openai/agents";
import { type Session, ThreadkeepError } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { isTripwire, retractBlocked, retractLastAnswer } from "./guardrails.js";
import { isPausedBehindFilter } from "./handoffs.js";
import { isPausedOn, notPaused, type PausedState } from "./paused-run.js";
import { inputOf } from "./run-input.js";
import { RunLink, type RunOptions } from "./run-link.js";
import { toItems } from "./to-items.js";
import { isUser, toMessages } from "./to-messages.js";

/** What is used of a `RunResult`, a `StreamedRunResult` or a `RunState`, whatever their agent and context. */
export interface RunRecord {
  readonly history: AgentInputItem[];
  readonly completed?: Promise<void>;
  readonly cancelled?: boolean;
}

export interface Outcome<Run> {
  run?: Run;
  /** No run was started, since the conversation waits for a decision. */
  isPaused?: boolean;
  /** To be thrown once the turn is over. A turn that fails is left waiting, and casts doubt on an open approval. */
  refusal?: unknown;
}

/** The work of one turn: a run of the SDK, for a new message, for whatever is waiting, or from a paused state. */
export async function runTurn<Run extends RunRecord>(
  session: Session,
  from: "message" | "waiting" | PausedState,
  run: (options: RunOptions) => Promise<Run>,
): Promise<Outcome<Run>> {
  const paused = typeof from === "string" ? undefined : from;
  const pending = from === "message" ? [] : (await session.status()).pendingCalls;
  if (paused && !isPausedOn(paused, pending)) return { refusal: notPaused(session.key) };
  if (!paused && pending.some((call) => call.awaitingApproval)) return { isPaused: true };

  const input = paused ? [] : await inputOf(session);
  // The host gives the SDK the turn's own message.
  const earlier = toItems((from === "message" ? input.slice(0, -1) : input).map(({ message }) => message));
  const link = new RunLink(session, {
    earlier,
    paused: paused && {
      agent: paused.currentAgent,
      history: paused.history,
      context: paused._context,
      isFiltered: await isPausedBehindFilter(session),
    },
    openCalls: paused ? pending : [],
    userCount: from === "waiting" ? undefined : (paused?.history.filter(isUser).length ?? earlier.length + 1),
  });
  try {
    return { run: await finishRun(link, run, paused !== undefined) };
  } catch (error) {
    // A turn that fails withdraws an answer that has not passed, and leaves its question waiting.
    if (link.unjudged === "whole" && !isTripwire(error)) throw error;
    await retractBlocked(session, error, input, link.hasAnswer || paused !== undefined);
    if (isTripwire(error)) return { refusal: error };
    throw error;
  } finally {
    link.release();
  }
}

async function finishRun<Run extends RunRecord>(
  link: RunLink,
  run: (options: RunOptions) => Promise<Run>,
  isResumed: boolean,
): Promise<Run> {
  let result: Run | undefined;
  try {
    result = await link.start(run);
    await result?.completed;
  } catch (error) {
    // A run that fails, as on `maxTurns`, may have results that no model call has seen.
    const state = isObject(error) && error.state instanceof RunState ? error.state : result;
    await link.saveResults(state?.history ?? []).catch(() => {});
    throw error;
  }
  if (!Array.isArray(result?.history) || !(link.wasUsed || isResumed || result.cancelled)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "The callback of turn must pass on its options and return the result: (options) => run(agent, input, options).",
    );
  }
  await link.saveResults(result.history);
  if (!result.cancelled) link.checkWrapped();
  // An entry of `errorHandlers` has answered in the model's place.
  const last = result.history.at(-1);
  if (last?.type === "message" && last.role === "assistant" && link.lastOutput.at(-1)?.type === "function_call")
    await link.session.append(toMessages([last]));
  // A cancelled stream skips the guardrails, yet its turn ends well and would send the text.
  const isGuarded = link.agent?.outputGuardrails.length || link.setup?.config.outputGuardrails?.length;
  if (result.cancelled && link.unjudged && isGuarded) await retractLastAnswer(link.session);
  else await link.passAnswer();
  return result;
}
