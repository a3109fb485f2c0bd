import { AIMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { isTransientError } from "../../budget/provider-error.js";
import { type AssistantMessage, textOf, toolCallsOf } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { messagesOfRun, type Run } from "./run.js";

/** LangChain's limits on calls end a run as a guardrail does, but object to nothing in it. */
export const LIMIT = /call limits? (?:exceeded|reached)/i;

/** What such a limit says in the model's place, which vouches for nothing before it. */
export const isLimitNotice = (answer: AssistantMessage): boolean =>
  !answer.provisional && toolCallsOf(answer).length === 0 && LIMIT.test(textOf(answer));

/**
 * A run is `cut` by something that is no verdict on it: a limit, a signal, or a reader who left its stream.
 * It has `failed` if a hook could not judge, as when the service that it asks is down.
 */
export type Stop = "paused" | "refused" | "failed" | "cut";

interface Saved {
  checkpoint: { versions_seen: Record<string, unknown> };
  pendingWrites?: Array<[string, string, unknown]>;
}

interface Checkpointer {
  getTuple(config: RunnableConfig): Promise<Saved | undefined>;
}

/** Mistakes in a hook's own code. */
const FAULTS = ["TypeError", "ReferenceError", "SyntaxError"];

/** What an error that came out of a node of the graph means. A guardrail may throw anything, so the rest are verdicts. */
export function stopBy(error: unknown): Stop {
  if (!isObject(error) || LIMIT.test(String(error.message)) || error.name === "AbortError") return "cut";
  if (error.name === "TimeoutError") return "failed";
  // Its matches are the user's words, which may read like an outage.
  if (error.name === "PIIDetectionError") return "refused";
  const isRefusedKey = error.status === 401;
  return FAULTS.includes(String(error.name)) || isRefusedKey || isTransientError(error) ? "failed" : "refused";
}

/** Why a run stopped short of its end, for a turn that was given neither its result nor its error. */
export async function stopOf(run: Run): Promise<Stop> {
  const { config = {}, hookSteps = 0 } = run;
  const { __pregel_checkpointer, __pregel_abort_signals } = config.configurable ?? {};
  if (!__pregel_checkpointer) {
    const stepsLeft = Number(config.recursionLimit) - Number(config.metadata?.langgraph_step);
    const isCut = __pregel_abort_signals?.externalAbortSignal?.aborted || stepsLeft <= hookSteps + 1 || isAtLimit(run);
    return isCut ? "cut" : "refused";
  }
  const saved = await lastCheckpoint(run);
  const writes = new Map(saved?.pendingWrites?.map(([_task, channel, value]) => [channel, value]));
  if (writes.has("__interrupt__")) return "paused";
  return stopBy(writes.get("__error__"));
}

export async function lastCheckpoint({ config }: Run): Promise<Saved | undefined> {
  const { __pregel_checkpointer, thread_id, checkpoint_ns = "" } = config?.configurable ?? {};
  const checkpointer: Checkpointer | undefined = __pregel_checkpointer;
  // A node's namespace is the graph's, and then its own name.
  const namespace = String(checkpoint_ns).split("|").slice(0, -1).join("|");
  return checkpointer?.getTuple({ configurable: { thread_id, checkpoint_ns: namespace } });
}

/** Whether the graph stopped in a limit on calls. The channel that started a node stays set if that node throws. */
function isAtLimit(run: Run): boolean {
  const calls = messagesOfRun(run).findLast(AIMessage.isInstance)?.tool_calls ?? [];
  const nodes = [
    "ModelCallLimitMiddleware.before_model",
    "ToolCallLimitMiddleware.after_model",
    ...calls.map(({ name }) => `ToolCallLimitMiddleware[${name}].after_model`),
  ];
  return Object.keys(run.read(nodes.map((node) => `branch:to:${node}`)) as object).length > 0;
}
