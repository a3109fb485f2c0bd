import type { AgentInputItem, HandoffInputData } from "@openai/agents";
import type { Session } from "../../index.js";
import { entriesBack } from "../shared/entries-back.js";

/** The `customType` of the entry after which a run's agents get only what a handoff's filter has left. */
export const HANDOFF_FILTERED = "threadkeep-handoff-filtered";

type InputFilter = (data: HandoffInputData) => HandoffInputData;

/** An agent, whatever its context and output. */
export interface HandingOver {
  name: string;
  handoffs: ReadonlyArray<object>;
}

/** The filter of the handoff from one agent to another. */
export function filterBetween(from: HandingOver, to: HandingOver): InputFilter | undefined {
  const handoff = from.handoffs.find((next) => Reflect.get(next, "agentName") === to.name);
  return handoff && Reflect.get(handoff, "inputFilter");
}

/** A filter that cannot be read shows in its effect: the next agent's input lacks some of what the last one got or said. */
export function wasFiltered(
  before: readonly AgentInputItem[],
  said: readonly AgentInputItem[],
  after: readonly AgentInputItem[],
): boolean {
  const expected = [...before, ...said.filter((item) => item.type === "message")];
  const kept = new Set(after.map(gistOf));
  const keepsAll = expected.every((item) => kept.has(gistOf(item)));
  return !keepsAll || !after.slice(before.length).some((item) => item.type === "function_call_result");
}

/** What a filter leaves of the earlier turns, which the SDK does not hold. Nothing, if it cut the run's own start. */
export function earlierLeftBy(
  filter: InputFilter | undefined,
  data: Pick<HandoffInputData, "runContext"> & { inputHistory: AgentInputItem[] },
  [first]: readonly AgentInputItem[],
  [firstLeft]: readonly AgentInputItem[],
): AgentInputItem[] {
  if (!filter || !first || !firstLeft || gistOf(first) !== gistOf(firstLeft)) return [];
  // With the run's start behind them, a filter that keeps the last few items counts from the right place.
  const { inputHistory } = filter({
    ...data,
    inputHistory: [...data.inputHistory, first],
    preHandoffItems: [],
    newItems: [],
  });
  return typeof inputHistory === "string" ? [] : inputHistory.filter((item) => item !== first);
}

/** The part of a context that comes before a run's own items. */
export function itemsBefore(context: AgentInputItem[], own: readonly AgentInputItem[]): AgentInputItem[] {
  const lastAnswer = context.findLastIndex((item) => Reflect.get(item, "role") !== "user");
  return context.slice(0, Math.max(lastAnswer + 1, context.length - own.length));
}

/** Whether the run that is paused had come through a filter. */
export async function isPausedBehindFilter(session: Session): Promise<boolean> {
  for await (const entry of entriesBack(session)) {
    if (entry.type === "custom" && entry.customType === HANDOFF_FILTERED) return true;
    if (
      entry.type === "message" &&
      entry.message.role === "user" &&
      !entry.threadkeep?.interjected &&
      !entry.threadkeep?.noReply
    )
      break;
  }
  return false;
}

/** What an item says, without the metadata and the order of keys, which the SDK may change. */
function gistOf(item: AgentInputItem): string {
  const fields = ["content", "arguments", "output"].map((name) => Reflect.get(item, name));
  return JSON.stringify(fields, ["text", "refusal", "image", "file"]);
}
