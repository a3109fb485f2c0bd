import type { PruningConfig } from "../../config/config.js";
import { isUserInput } from "../open-request.js";
import type { Item, View } from "../view.js";
import { isInScope } from "./tool-scope.js";

/** The tool results that pruning may change, oldest first. */
export function prunableResults(
  { items, pairs, summary }: View,
  { keepLastAssistants, tools }: Pick<PruningConfig, "keepLastAssistants" | "tools">,
): Item[] {
  // What an agent reads before anyone speaks sets it up. Behind a summary, the first user message is long past.
  const start = summary ? 0 : items.findIndex(isUserInput);
  if (start < 0) return [];
  const answers = items.flatMap(({ message }, at) => (message.role === "assistant" ? at : []));
  const end = keepLastAssistants === 0 ? items.length : (answers.at(-keepLastAssistants) ?? 0);
  // A result without a call is never sent, so there is nothing to gain from it.
  const callsByResult = new Map(pairs.map(({ call, resultAt }) => [resultAt, call]));
  return items.filter((_, at) => {
    const call = callsByResult.get(at);
    return call && at >= start && at < end && isInScope(String(call.name), tools);
  });
}
