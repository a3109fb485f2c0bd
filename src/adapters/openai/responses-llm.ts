import { validate } from "../../shared/validate.js";
import type { Llm } from "../../transcript/llm.js";
import { type ClientLlmOptions, clientLlm, clientOptionsSchema, listIn, requireClient } from "../shared/client-llm.js";
import { fromResponse } from "./from-response.js";
import { readResponseStream } from "./read-response-stream.js";
import { isReasoningModel } from "./reasoning-model.js";
import { toResponseInput, toResponseTools } from "./to-response-input.js";

/** The part of an `openai` client that is used. */
export interface OpenaiResponsesClient {
  baseURL?: string;
  responses: { create(body: never, options: { signal: AbortSignal }): PromiseLike<unknown> };
}

export type OpenaiResponsesLlmOptions = ClientLlmOptions;

const LEAST_OUTPUT_TOKENS = 16;

/** An `Llm` for the Responses API. The server stores nothing, so reasoning travels encrypted in the transcript. */
export function openaiResponsesLlm(client: OpenaiResponsesClient, options: OpenaiResponsesLlmOptions = {}): Llm {
  requireClient(client?.responses?.create, "openaiResponsesLlm", "openai", "OpenAI");
  validate(clientOptionsSchema, options, "INVALID_ARGUMENT", "openaiResponsesLlm options");

  return clientLlm(
    "openai-responses",
    client.baseURL || "https://api.openai.com",
    options,
    async ({ request, model, params, stream, show }) => {
      const tools = [...toResponseTools(request.tools ?? []), ...listIn(params.tools)];
      // A model that does not reason may refuse to be asked for it.
      const doesReason = Boolean(params.reasoning) || isReasoningModel(model);
      const body = {
        ...params,
        model,
        ...(request.system && { instructions: request.system }),
        input: toResponseInput(request.messages),
        ...(tools.length > 0 && { tools }),
        ...(request.maxTokens && { max_output_tokens: Math.max(request.maxTokens, LEAST_OUTPUT_TOKENS) }),
        ...(doesReason && { include: [...new Set([...listIn(params.include), "reasoning.encrypted_content"])] }),
        store: false,
        stream,
      };
      const response = await client.responses.create(body as never, { signal: request.signal });
      return fromResponse(stream ? await readResponseStream(response as AsyncIterable<never>, show) : response);
    },
  );
}
