import { sumOf } from "../shared/numbers.js";
import { type AssistantMessage, isPaused, promptTokens, type Usage } from "./message.js";

const COUNTS = ["input", "output", "cacheRead", "cacheWrite", "reasoning", "totalTokens"] as const;
const COSTS = ["input", "output", "cacheRead", "cacheWrite", "total"] as const;

/** An answer with what came before it, if that was a paused part of the same answer. */
export function continued(before: AssistantMessage | undefined, answer: AssistantMessage): AssistantMessage {
  if (!before || !isPaused(before)) return answer;
  const usage = before.usage && answer.usage ? added(before.usage, answer.usage) : answer.usage;
  return { ...answer, content: [...before.content, ...answer.content], ...(usage && { usage }) };
}

function added(first: Usage, last: Usage): Usage {
  const sum: Usage = { ...last, prompt: promptTokens(last) };
  for (const name of COUNTS) if (first[name]) sum[name] = sumOf([first, last], (usage) => usage[name] ?? 0);
  if (first.cost && last.cost) {
    sum.cost = { ...last.cost };
    for (const name of COSTS) sum.cost[name] += first.cost[name];
  }
  return sum;
}
