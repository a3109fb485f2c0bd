import type { LanguageModel, TelemetryOptions } from "ai";
import { type AssistantMessage, type Llm, type LlmRequest, ThreadkeepError } from "../../index.js";
import { requireModel } from "../shared/serves-model.js";
import { callModel } from "./call-options.js";
import { toAnswer } from "./from-sdk.js";
import { resolveModel } from "./resolve-model.js";
import type { CallOptions } from "./sdk-types.js";
import { generateObserved } from "./telemetry.js";

/** Settings for each call, such as `temperature` or `providerOptions`. */
export type AiSdkLlmOptions = Omit<CallOptions, "prompt" | "tools" | "abortSignal"> & { telemetry?: TelemetryOptions };

/**
 * An `Llm` from an AI SDK model, or from a function of the configured model id. The provider's errors are thrown unchanged.
 *
 * @example
 * ```ts
 * import { anthropic } from "@ai-sdk/anthropic";
 * import { aiSdkLlm } from "threadkeep/ai-sdk";
 *
 * const llm = aiSdkLlm(anthropic("claude-sonnet-4-5"));
 * ```
 */
export function aiSdkLlm(model: LanguageModel | ((id: string) => LanguageModel), options: AiSdkLlmOptions = {}): Llm {
  if (!model || (typeof model === "object" && typeof model.doGenerate !== "function")) {
    throw new ThreadkeepError("INVALID_ARGUMENT", 'aiSdkLlm needs a language model, such as openai("gpt-5").');
  }
  return async (request: LlmRequest): Promise<AssistantMessage> => {
    const resolved = resolveModel(typeof model === "function" ? model(request.model) : model);
    if (typeof model !== "function") requireModel(request, resolved.modelId);
    const { telemetry, ...settings } = options;
    const observed = { functionId: `threadkeep.${request.purpose}`, ...telemetry };
    const base = { ...settings, prompt: [], abortSignal: request.signal };
    try {
      return toAnswer(await callModel(request, base, resolved, (to, call) => generateObserved(to, call, observed)));
    } catch (error) {
      request.signal?.throwIfAborted();
      throw error;
    }
  };
}
