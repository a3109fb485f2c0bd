import type { PruningConfig } from "../../config/config.js";
import type { Pair } from "../../transcript/pairs.js";
import { isUserInput } from "../open-request.js";
import type { Item, View } from "../view.js";
import { isInScope } from "./tool-scope.js";

type Reach = Pick<PruningConfig, "keepLastAssistants" | "tools">;

/** The index of the first item that stays whole because it is recent. */
export function recentFrom({ items }: View, keepLastAssistants: number): number {
  const answers = items.flatMap(({ message }, at) => (message.role === "assistant" ? at : []));
  return keepLastAssistants === 0 ? items.length : (answers.at(-keepLastAssistants) ?? 0);
}

/** The finished calls that pruning may change. A result without a call is never sent, so there is nothing to gain from it. */
export function prunablePairs(view: View, { keepLastAssistants, tools }: Reach): Pair[] {
  // What an agent reads before anyone speaks sets it up. Behind a summary, the first user message is long past.
  const start = view.summary ? 0 : view.items.findIndex(isUserInput);
  if (start < 0) return [];
  const end = recentFrom(view, keepLastAssistants);
  return view.pairs.filter(
    ({ call, resultAt = -1 }) => resultAt >= start && resultAt < end && isInScope(String(call.name), tools),
  );
}

/** The tool results that pruning may change, oldest first. */
export function prunableResults(view: View, scope: Reach): Item[] {
  const places = new Set(prunablePairs(view, scope).map(({ resultAt }) => resultAt));
  return view.items.filter((_, at) => places.has(at));
}
