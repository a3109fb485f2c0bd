import * as z from "../../shared/schema.js";
import type { AssistantMessage, Usage } from "../../transcript/message.js";
import { toUsage } from "../shared/answer-parts.js";
import { cacheDetails, count, reasoningDetails } from "../shared/wire-answer.js";

/** Under the names of both APIs, and of the servers that imitate them. */
export const usageSchema = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  prompt_tokens_details: cacheDetails,
  completion_tokens_details: reasoningDetails,
  input_tokens: count,
  output_tokens: count,
  input_tokens_details: cacheDetails,
  output_tokens_details: reasoningDetails,
  total_tokens: count,
  // DeepSeek, Kimi and Mistral.
  prompt_cache_hit_tokens: count,
  cached_tokens: count,
  num_cached_tokens: count,
  // OpenRouter. Other servers give these names other shapes.
  cost: count.catch(undefined),
  is_byok: z.boolean().nullish().catch(undefined),
  cost_details: z.object({ upstream_inference_cost: count }).nullish().catch(undefined),
  server_tool_use: z.object({ web_search_requests: count }).nullish().catch(undefined),
});

export function usageOf(given: z.infer<typeof usageSchema>): Usage {
  const prompt = given.prompt_tokens ?? given.input_tokens ?? 0;
  // Gemini and Grok bill thinking as output, but count it only in the total.
  const output = Math.max(given.completion_tokens ?? given.output_tokens ?? 0, (given.total_tokens ?? 0) - prompt);
  const cache = given.prompt_tokens_details ?? given.input_tokens_details;
  const usage = toUsage(prompt, output, {
    ...cache,
    ...(given.completion_tokens_details ?? given.output_tokens_details),
    cached_tokens:
      cache?.cached_tokens || given.prompt_cache_hit_tokens || given.cached_tokens || given.num_cached_tokens,
  });
  if (given.server_tool_use?.web_search_requests) usage.prompt = 0;
  if (typeof given.cost !== "number") return usage;
  // With the host's own key, `cost` is only OpenRouter's fee.
  const total = given.cost + ((given.is_byok && given.cost_details?.upstream_inference_cost) || 0);
  return { ...usage, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total } };
}

/** For an answer that took several passes on the server, or a prompt that the server shortened at the host's wish. */
export const withUnknownPrompt = (answer: AssistantMessage): AssistantMessage =>
  answer.usage ? { ...answer, usage: { ...answer.usage, prompt: 0 } } : answer;
