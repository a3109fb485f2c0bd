import type { LlmRequest } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { dialectOf } from "./dialect.js";
import { withOptions } from "./provider-options.js";
import type { CallOptions, Model } from "./sdk-types.js";

/** The least that Claude takes, and its provider's default. */
const LEAST_BUDGET = 1024;
const CLAUDE_OPTIONS = /anthropic|bedrock/i;

/** Lowers `maxOutputTokens` to the room that is left, and keeps a thinking budget below it. */
export function withLimits(call: CallOptions, { maxTokens, thinkingDropped }: LlmRequest, model: Model): CallOptions {
  const dialect = dialectOf(model);
  const isClaude = /claude/i.test(model.modelId);
  const room = maxTokens ?? Number.POSITIVE_INFINITY;
  const limit = Math.min(room, call.maxOutputTokens ?? room);
  const half = Math.floor(limit / 2);
  let limited = { ...call };
  let added = 0;
  for (const [provider, options] of Object.entries(call.providerOptions ?? {})) {
    // Claude's providers add the budget to `maxOutputTokens`. Others have a `thinking` option without one.
    const addsBudget =
      dialect === "anthropic" || dialect === "bedrock" || (dialect === "other" && CLAUDE_OPTIONS.test(provider));
    for (const field of addsBudget ? ["thinking", "reasoningConfig"] : []) {
      const thinking = options[field];
      if (!isObject(thinking) || thinking.type !== "enabled") continue;
      const budget = Number(thinking.budgetTokens ?? LEAST_BUDGET);
      if (!thinkingDropped && budget < room) added = Math.max(added, budget);
      else limited = withOptions(limited, provider, { [field]: { type: "disabled" } });
    }
    // Gemini's budget comes out of the limit.
    const config = options.thinkingConfig;
    if (isObject(config) && Number(config.thinkingBudget) >= limit)
      limited = withOptions(limited, provider, { thinkingConfig: { ...config, thinkingBudget: half } });
  }
  // So does OpenRouter's, which can also be set on the model.
  const reasoning = call.providerOptions?.openrouter?.reasoning ?? Reflect.get(model, "settings")?.reasoning;
  if (dialect === "openrouter" && isObject(reasoning)) {
    const isTooLarge = Number(reasoning.max_tokens) >= limit;
    if (isClaude && (thinkingDropped || (isTooLarge && half < LEAST_BUDGET)))
      limited = withOptions(limited, "openrouter", { reasoning: { enabled: false } });
    else if (isTooLarge)
      limited = withOptions(limited, "openrouter", { reasoning: { ...reasoning, max_tokens: half } });
  }
  if (thinkingDropped && call.reasoning && isClaude) limited.reasoning = "none";
  if (maxTokens) limited.maxOutputTokens = Math.min(room - added, limit);
  return limited;
}
