import type { TokenCounter } from "../budget/counter.js";
import { namesIn, redactedNamesIn, stringsIn } from "../context/pruning/names.js";
import type { Item, View } from "../context/view.js";
import { defused } from "../transcript/marks.js";
import { type ModelMessage, textOf, toolCallsOf } from "../transcript/message.js";
import { redactCredentials } from "./credentials.js";
import { renderBest } from "./extractive-fit.js";
import { withoutReasoning } from "./reasoning.js";

/** A line of at most `maxTokens` with the names that these items and the last summary show, newest first, or "". */
export function renderNames(view: View, removed: readonly Item[], maxTokens: number, count: TokenCounter): string {
  // The body has no pins, which may yet be replaced. What is shown has nothing that a provider refused.
  const shown = view.summary ? textOf(view.summary) : "";
  const earlier = namesIn(redactCredentials(view.carried.body)).filter((name) => shown.includes(name));
  const names = new Set([...removed.toReversed().flatMap(({ message }) => safeNamesOf(message)), ...earlier]);
  return renderBest(
    Array.from(names, (text) => ({ text })),
    (chosen) => `Names seen earlier: ${defused(chosen.map(({ text }) => text).join(" "), "summary")}`,
    maxTokens,
    count,
  );
}

function safeNamesOf(message: ModelMessage): string[] {
  const strings = toolCallsOf(message).flatMap((call) => stringsIn(call.arguments));
  return [{ field: "", text: textOf(withoutReasoning(message)) }, ...strings].flatMap((string) =>
    redactedNamesIn(string, redactCredentials),
  );
}
