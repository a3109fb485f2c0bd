import * as z from "zod";
import { validate } from "../../shared/validate.js";
import type { Llm } from "../../transcript/llm.js";
import { type ClientLlmOptions, clientLlm, clientOptionsSchema, requireClient } from "../shared/client-llm.js";
import { fromChatCompletion } from "./from-chat-completion.js";
import { readChatStream } from "./read-chat-stream.js";
import { isReasoningModel } from "./reasoning-model.js";
import { toChatMessages, toChatTools } from "./to-chat-messages.js";

/** The part of an `openai` client that is used. The body's type differs between its versions, so it is left open. */
export interface OpenaiClient {
  baseURL?: string;
  chat: { completions: { create(body: never, options: { signal: AbortSignal }): PromiseLike<unknown> } };
}

export interface OpenaiLlmOptions extends ClientLlmOptions {
  /** Default: `max_completion_tokens` for OpenAI, Azure and OpenAI's reasoning models, otherwise `max_tokens`. */
  maxTokensField?: "max_tokens" | "max_completion_tokens";
}

const optionsSchema = clientOptionsSchema.extend({
  maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]).optional(),
});

const OPENAI_HOST = /^https:\/\/(?:[\w-]+\.)+(?:openai|azure)\.com(?:[:/]|$)/;

/** An `Llm` for any Chat Completions server. The client's errors are thrown unchanged. */
export function openaiLlm(client: OpenaiClient, options: OpenaiLlmOptions = {}): Llm {
  requireClient(client?.chat?.completions?.create, "openaiLlm", "openai", "OpenAI");
  validate(optionsSchema, options, "INVALID_ARGUMENT", "openaiLlm options");

  return clientLlm(
    "openai-completions",
    client.baseURL || "https://api.openai.com",
    options,
    async ({ request, model, provider, params, stream, show }) => {
      const { stream_options = { include_usage: true }, ...rest } = params;
      const body = {
        ...rest,
        model,
        messages: toChatMessages(request, provider),
        ...(request.tools?.length && { tools: toChatTools(request.tools) }),
        ...(request.maxTokens && { [options.maxTokensField ?? maxTokensField(client, model)]: request.maxTokens }),
        stream,
        // The API refuses this field on a call that does not stream.
        ...(stream && stream_options !== null && { stream_options }),
      };
      const response = await client.chat.completions.create(body as never, { signal: request.signal });
      return fromChatCompletion(stream ? await readChatStream(response as AsyncIterable<unknown>, show) : response);
    },
  );
}

/** OpenAI's reasoning models refuse the older field, and other servers may silently ignore the newer one. */
function maxTokensField(client: OpenaiClient, model: string): string {
  return OPENAI_HOST.test(client.baseURL ?? "") || isReasoningModel(model) ? "max_completion_tokens" : "max_tokens";
}
