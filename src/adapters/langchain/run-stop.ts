import type { RunnableConfig } from "@langchain/core/runnables";
import { isObject } from "../../shared/json.js";
import type { Run } from "./run.js";

/** LangChain's limits on calls end a run as a guardrail does, but object to nothing in it. */
export const LIMIT = /call limits? (?:exceeded|reached)/i;

/** A run is `cut` by something that is no verdict on it: a limit, a signal, or a reader who left its stream. */
type Stop = "paused" | "refused" | "cut";

interface Checkpointer {
  getTuple(config: RunnableConfig): Promise<{ pendingWrites?: Array<[string, string, unknown]> } | undefined>;
}

/** Whether an error that came out of a node of the graph can be a guardrail's. */
export const isObjection = (error: unknown): boolean =>
  isObject(error) && !LIMIT.test(String(error.message)) && error.name !== "AbortError" && error.name !== "TimeoutError";

/** Why a run stopped short of its end, for a turn that was given neither its result nor its error. */
export async function stopOf({ config = {}, hookSteps = 0 }: Run): Promise<Stop> {
  const { __pregel_checkpointer, __pregel_abort_signals, thread_id, checkpoint_ns = "" } = config.configurable ?? {};
  const checkpointer: Checkpointer | undefined = __pregel_checkpointer;
  if (!checkpointer) {
    const stepsLeft = Number(config.recursionLimit) - Number(config.metadata?.langgraph_step);
    return __pregel_abort_signals?.externalAbortSignal?.aborted || stepsLeft <= hookSteps + 1 ? "cut" : "refused";
  }
  // A node's namespace is the graph's, and then its own name.
  const namespace = String(checkpoint_ns).split("|").slice(0, -1).join("|");
  const saved = await checkpointer.getTuple({ configurable: { thread_id, checkpoint_ns: namespace } });
  const writes = new Map(saved?.pendingWrites?.map(([_task, channel, value]) => [channel, value]));
  if (writes.has("__interrupt__")) return "paused";
  return isObjection(writes.get("__error__")) ? "refused" : "cut";
}
