import { isObject, type JsonObject } from "../../shared/json.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { blocksOf, type ModelMessage } from "../../transcript/message.js";
import { compactionIn } from "../../transcript/server-blocks.js";
import { cacheTtlOf } from "../shared/cache-marks.js";
import type { OutputLimit } from "./output-limit.js";
import { isSignedThinking } from "./to-anthropic-messages.js";

const LEAST_BUDGET = 1024;

interface ThinkingPlan {
  messages: ModelMessage[];
  max_tokens: number;
  thinking?: JsonObject;
}

/** Makes `thinking`, `max_tokens` and the history agree. Only thinking with a fixed budget has such demands. */
export function planThinking(request: LlmRequest, params: JsonObject, { usual, most }: OutputLimit): ThinkingPlan {
  const { messages, purpose } = request;
  const { thinking } = params;
  const limit = request.maxTokens ?? (typeof params.max_tokens === "number" ? params.max_tokens : undefined);
  const plain = { messages, max_tokens: limit ?? usual };
  if (!isObject(thinking) || thinking.type !== "enabled" || typeof thinking.budget_tokens !== "number") return plain;

  const budget = thinking.budget_tokens;
  const loopStart = messages.findLastIndex(({ role }) => role === "user") + 1;
  const opening = messages[loopStart];
  // A compaction by the provider takes the place of the loop's beginning.
  const isBegun = opening?.role === "assistant" && !compactionIn(opening);
  const mayThink =
    !request.thinkingDropped &&
    cacheTtlOf(request) !== undefined &&
    (!isBegun || blocksOf(opening).some(isSignedThinking));
  if (mayThink) {
    // A summary that continues a conversation keeps its budget, since another one would miss the cache.
    const isAdded = limit === undefined || purpose !== "reply";
    const max_tokens = isAdded ? Math.min(plain.max_tokens + budget, most) : limit;
    if (budget < max_tokens) return { messages, max_tokens };
    const half = Math.floor(max_tokens / 2);
    if (half >= LEAST_BUDGET) return { messages, max_tokens, thinking: { ...thinking, budget_tokens: half } };
  }
  const unthinking = messages.map((message, index) =>
    index >= loopStart && message.role === "assistant"
      ? { ...message, content: message.content.filter((block) => !isSignedThinking(block)) }
      : message,
  );
  return { ...plain, messages: unthinking, thinking: { type: "disabled" } };
}
