import { namesIn, namesOf, textsOf } from "../../context/pruning/names.js";
import type { LlmRequest } from "../../transcript/llm.js";
import type { Message } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import type { RecordedTurn } from "./replay.js";

/** A round is an answer and all that follows it, up to the next answer. */
const RECENT_ROUNDS = 10;

/** For each recorded answer, the names that it uses and that last appeared over ten rounds earlier. */
export function oldNamesByAnswer(turns: readonly RecordedTurn[]): Map<Message, string[]> {
  const oldNames = new Map<Message, string[]>();
  const lastRound = new Map<string, number>();
  let round = 0;
  for (const message of turns.flatMap(({ input, rest }) => [input, ...rest])) {
    const shown = modelMessageOf({ type: "message", id: "", timestamp: "", message });
    const names = shown ? namesOf(shown) : [];
    if (message.role === "assistant") {
      round += 1;
      oldNames.set(
        message,
        names.filter((name) => round - (lastRound.get(name) ?? round) > RECENT_ROUNDS),
      );
    }
    for (const name of names) lastRound.set(name, round);
  }
  return oldNames;
}

/** How many of the names a request holds. A part of a longer name does not count. */
export function countInView(names: readonly string[], { messages }: Pick<LlmRequest, "messages">): number {
  const texts = names.length > 0 ? messages.flatMap(textsOf) : [];
  return names.filter((name) => texts.some((text) => text.includes(name) && namesIn(text).includes(name))).length;
}
