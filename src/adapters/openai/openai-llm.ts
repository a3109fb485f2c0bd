import { isObject } from "../../shared/json.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import type { Llm } from "../../transcript/llm.js";
import { type ClientLlmOptions, clientLlm, clientOptionsSchema, listIn, requireClient } from "../shared/client-llm.js";
import { requireCompactions } from "../shared/require-compactions.js";
import { sendWithReasoningContent } from "./chat-reasoning.js";
import { endpointOf } from "./endpoint.js";
import { fromChatCompletion } from "./from-chat-completion.js";
import { isCompressed, paramsFor, uncompressed } from "./host-params.js";
import { cacheKeyOf, cacheLifeIn, cacheMarkOf } from "./prompt-cache.js";
import { readChatStream } from "./read-chat-stream.js";
import { withUnknownPrompt } from "./read-usage.js";
import { isReasoningModel } from "./reasoning-model.js";
import { toChatMessages, toChatTools } from "./to-chat-messages.js";

/** The part of an `openai` client that is used. The body's type differs between its versions, so it is left open. */
export interface OpenaiClient {
  baseURL?: string;
  chat: { completions: { create(body: never, options: { signal: AbortSignal }): PromiseLike<unknown> } };
}

/** The options of `openaiLlm`. */
export interface OpenaiLlmOptions extends ClientLlmOptions {
  /** Default: `max_completion_tokens` for OpenAI, Azure and OpenAI's reasoning models, otherwise `max_tokens`. */
  maxTokensField?: "max_tokens" | "max_completion_tokens";
}

const optionsSchema = clientOptionsSchema.extend({
  maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]).optional(),
});

/**
 * An `Llm` for any Chat Completions server. The client's errors are thrown unchanged.
 *
 * @example
 * ```ts
 * import OpenAI from "openai";
 * import { openaiLlm } from "threadkeep/openai";
 *
 * const llm = openaiLlm(new OpenAI());
 * ```
 */
export function openaiLlm(client: OpenaiClient, options: OpenaiLlmOptions = {}): Llm {
  requireClient(client?.chat?.completions?.create, "openaiLlm", "openai", "OpenAI");
  validate(optionsSchema, options, "INVALID_ARGUMENT", "openaiLlm options");

  return clientLlm(
    "openai-completions",
    client.baseURL || "https://api.openai.com",
    options,
    async ({ request, model, params: given, stream, show }) => {
      requireCompactions(request);
      const endpoint = endpointOf(request.model, model, client.baseURL);
      const { stream_options = { include_usage: true }, ...params } = paramsFor(request, endpoint, given);
      const tools = [...toChatTools(request.tools ?? []), ...listIn(params.tools)];
      // OpenAI's reasoning models refuse the older field, and other servers may silently ignore the newer one.
      const usualField = endpoint.isOpenai || isReasoningModel(model) ? "max_completion_tokens" : "max_tokens";
      const body = {
        ...(endpoint.takesCacheKey && cacheKeyOf(request)),
        ...params,
        ...uncompressed(endpoint, params),
        model,
        ...(tools.length > 0 && { tools }),
        ...(request.maxTokens && { [options.maxTokensField ?? usualField]: request.maxTokens }),
        stream,
        // The API refuses this field on a call that does not stream.
        ...(stream && stream_options !== null && { stream_options }),
      };
      const chat = toChatMessages(request, endpoint, cacheMarkOf(request, endpoint, params));
      const response = await sendWithReasoningContent(client, request.model, chat, (messages) =>
        client.chat.completions.create({ ...body, messages } as never, { signal: request.signal }),
      );
      const completion = stream ? await readChatStream(response as AsyncIterable<unknown>, show) : response;
      const answer = fromChatCompletion(completion, isObject(params.audio) ? params.audio.format : undefined);
      return { ...(isCompressed(params) ? withUnknownPrompt(answer) : answer), ...cacheLifeIn(params) };
    },
  );
}
