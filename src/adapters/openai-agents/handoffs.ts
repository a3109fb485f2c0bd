import type { AgentInputItem } from "@openai/agents";
import { ThreadkeepError } from "../../index.js";

// A filter cannot be honoured: it gets only the run's items, while the model's input is the whole transcript, where a
// summary or the recall tools may repeat whatever it hides.

/** An agent, whatever its context and output. */
interface HandingOver {
  handoffs: ReadonlyArray<HandingOver | { agent: HandingOver; agentName: string; inputFilter?: unknown }>;
}

function refusal(what: string): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_ARGUMENT",
    `${what} cannot hide anything, since every agent of a run gets the session's context. Remove it, or call the agent with asTool(), which keeps it out of the conversation.`,
  );
}

/** Throws if any handoff that can be reached from this agent has a filter. */
export function refuseInputFilters(first: HandingOver): void {
  const agents = new Set([first]);
  for (const { handoffs } of agents) {
    for (const next of handoffs) {
      if ("agent" in next && next.inputFilter) throw refusal(`The inputFilter of the handoff to ${next.agentName}`);
      agents.add("agent" in next ? next.agent : next);
    }
  }
}

/** A runner's filter shows only in its effect: the next agent's input lacks some of what the last one got or said. */
export function refuseFiltered(
  before: readonly AgentInputItem[],
  said: readonly AgentInputItem[],
  after: readonly AgentInputItem[],
): void {
  const expected = [...before, ...said.filter((item) => item.type === "message")];
  const kept = new Set(after.map(gistOf));
  const keepsAll = expected.every((item) => kept.has(gistOf(item)));
  const keepsHandoff = after.slice(before.length).some((item) => item.type === "function_call_result");
  if (!keepsAll || !keepsHandoff) throw refusal("The runner's handoffInputFilter");
}

/** What an item says, without the metadata and the order of keys, which the SDK may change. */
function gistOf(item: AgentInputItem): string {
  const fields = ["content", "arguments", "output"].map((name) => Reflect.get(item, name));
  return JSON.stringify(fields, ["text", "refusal", "image", "file"]);
}
