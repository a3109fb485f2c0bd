import { aFunction, validate } from "../../shared/validate.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import { type ClientLlmOptions, clientLlm, clientOptionsSchema, listIn, requireClient } from "../shared/client-llm.js";
import { requireCompactions } from "../shared/require-compactions.js";
import { withAudioFor } from "./audio-models.js";
import { afterCompaction, windowOf } from "./compaction-items.js";
import { endpointOf } from "./endpoint.js";
import { fromCompacted, fromResponse } from "./from-response.js";
import { paramsFor, uncompressed } from "./host-params.js";
import { cacheKeyOf, cacheLifeIn, cacheMarkOf } from "./prompt-cache.js";
import { readResponseStream } from "./read-response-stream.js";
import { isReasoningModel } from "./reasoning-model.js";
import { toResponseInput, toResponseTools } from "./to-response-input.js";

/** The part of an `openai` client that is used. */
export interface OpenaiResponsesClient {
  baseURL?: string;
  responses: {
    create(body: never, options: { signal: AbortSignal }): PromiseLike<unknown>;
    compact?(body: never, options: { signal: AbortSignal }): PromiseLike<unknown>;
  };
}

/** The options of `openaiResponsesLlm`. */
export interface OpenaiResponsesLlmOptions extends ClientLlmOptions {
  /** Asked before each reply. If it says so, `/responses/compact` first compacts the context. */
  compact?: (request: LlmRequest) => boolean;
}

const optionsSchema = clientOptionsSchema.extend({ compact: aFunction.optional() });

const LEAST_OUTPUT_TOKENS = 16;

/**
 * An `Llm` for the Responses API. The server stores nothing, so reasoning travels encrypted in the transcript.
 *
 * @example
 * ```ts
 * import OpenAI from "openai";
 * import { openaiResponsesLlm } from "threadkeep/openai";
 *
 * const llm = openaiResponsesLlm(new OpenAI());
 * ```
 */
export function openaiResponsesLlm(client: OpenaiResponsesClient, options: OpenaiResponsesLlmOptions = {}): Llm {
  requireClient(client?.responses?.create, "openaiResponsesLlm", "openai", "OpenAI");
  validate(optionsSchema, options, "INVALID_ARGUMENT", "openaiResponsesLlm options");
  if (options.compact) requireClient(client.responses.compact, "openaiResponsesLlm", "latest openai", "OpenAI");

  return clientLlm(
    "openai-responses",
    client.baseURL || "https://api.openai.com",
    options,
    async ({ request, model, params: given, stream, show }) => {
      requireCompactions(request, { openai: ["compaction"], withRetained: true });
      const { signal } = request;
      const endpoint = endpointOf(request.model, model, client.baseURL);
      const params = paramsFor(request, endpoint, given);
      const prompt = {
        model,
        ...(request.system && { instructions: request.system }),
        input: toResponseInput(withAudioFor(model, request.messages)),
      };
      const compacted =
        request.purpose === "reply" && options.compact?.(request)
          ? fromCompacted(await client.responses.compact?.({ ...cacheKeyOf(request), ...prompt } as never, { signal }))
          : undefined;
      const tools = [...toResponseTools(request.tools ?? []), ...listIn(params.tools)];
      // A model that does not reason may refuse to be asked for it.
      const doesReason = Boolean(params.reasoning) || isReasoningModel(model) || isReasoningModel(request.model);
      const mark = endpoint.isOpenRouter ? cacheMarkOf(request, endpoint, params) : undefined;
      const body = {
        ...cacheKeyOf(request),
        ...params,
        ...uncompressed(endpoint, params),
        ...(mark && { cache_control: mark }),
        ...prompt,
        input: [...((compacted && windowOf(compacted.block)) ?? prompt.input), ...listIn(params.input)],
        ...(tools.length > 0 && { tools }),
        ...(request.maxTokens && { max_output_tokens: Math.max(request.maxTokens, LEAST_OUTPUT_TOKENS) }),
        ...(doesReason && { include: [...new Set([...listIn(params.include), "reasoning.encrypted_content"])] }),
        store: false,
        stream,
      };
      const response = await client.responses.create(body as never, { signal });
      const answer = fromResponse(stream ? await readResponseStream(response as AsyncIterable<never>, show) : response);
      return {
        ...(compacted ? afterCompaction(compacted.block, compacted.usage, answer) : answer),
        ...cacheLifeIn(params),
      };
    },
  );
}
