import { isObject } from "../../shared/json.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { blocksOf, type ModelMessage } from "../../transcript/message.js";
import { isOneOff } from "./breakpoints.js";
import { isSignedThinking } from "./to-anthropic-messages.js";

/** Within the room that the budget leaves for an answer in any of Claude's windows. */
const DEFAULT_MAX_TOKENS = 8192;
const LEAST_BUDGET = 1024;

interface ThinkingPlan {
  messages: ModelMessage[];
  max_tokens: number;
  thinking?: unknown;
}

/** Makes `thinking`, `max_tokens` and the history agree. Only thinking with a fixed budget has such demands. */
export function planThinking(request: LlmRequest, params: Record<string, unknown>): ThinkingPlan {
  const { messages, purpose } = request;
  const { thinking } = params;
  const limit = request.maxTokens ?? (typeof params.max_tokens === "number" ? params.max_tokens : undefined);
  const plain = { messages, max_tokens: limit ?? DEFAULT_MAX_TOKENS };
  if (!isObject(thinking) || thinking.type !== "enabled" || typeof thinking.budget_tokens !== "number") return plain;

  const budget = thinking.budget_tokens;
  const loopStart = messages.findLastIndex(({ role }) => role === "user") + 1;
  const opening = messages[loopStart];
  const mayThink =
    !request.thinkingDropped && !isOneOff(request) && (!opening || blocksOf(opening).some(isSignedThinking));
  if (mayThink) {
    // A summary that continues a conversation keeps its budget, since another one would miss the cache.
    if (limit === undefined || purpose !== "reply") return { messages, max_tokens: plain.max_tokens + budget };
    if (budget < limit) return plain;
    const half = Math.floor(limit / 2);
    if (half >= LEAST_BUDGET) return { ...plain, thinking: { ...thinking, budget_tokens: half } };
  }
  const unthinking = messages.map((message, index) =>
    index >= loopStart && message.role === "assistant"
      ? { ...message, content: message.content.filter((block) => !isSignedThinking(block)) }
      : message,
  );
  return { ...plain, messages: unthinking, thinking: { type: "disabled" } };
}
