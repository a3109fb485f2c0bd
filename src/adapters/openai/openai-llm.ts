import { z } from "zod";
import { ThreadkeepError } from "../../shared/error.js";
import { validate } from "../../shared/validate.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import type { AssistantMessage } from "../../transcript/message.js";
import { fromChatCompletion } from "./from-chat-completion.js";
import { toChatMessages, toChatTools } from "./to-chat-messages.js";

/** The part of an `openai` client that is used. The body's type differs between its versions, so it is left open. */
export interface OpenaiClient {
  baseURL?: string;
  chat: { completions: { create(body: never, options: { signal: AbortSignal }): PromiseLike<unknown> } };
}

export interface OpenaiLlmOptions {
  /** The server's name for the model, or a function from the configured id to it. Default: the id after its first `/`. */
  model?: string | ((id: string) => string);
  /** Default: `max_completion_tokens` for OpenAI, Azure and OpenAI's reasoning models, otherwise `max_tokens`. */
  maxTokensField?: "max_tokens" | "max_completion_tokens";
  /** More fields for the body, such as `temperature`. The request's own fields win. */
  params?: Record<string, unknown> | ((request: LlmRequest) => Record<string, unknown>);
}

const callback = z.custom((value) => typeof value === "function");
const optionsSchema = z.strictObject({
  model: z.union([z.string().min(1), callback]).optional(),
  maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]).optional(),
  params: z.union([z.record(z.string(), z.unknown()), callback]).optional(),
});

const OPENAI_HOST = /^https:\/\/(?:[\w-]+\.)+(?:openai|azure)\.com(?:[:/]|$)/;
const REASONING_MODEL = /^(?:o\d|gpt-[5-9])/;

/** An `Llm` for any Chat Completions server. The client's errors are thrown unchanged. */
export function openaiLlm(client: OpenaiClient, options: OpenaiLlmOptions = {}): Llm {
  if (typeof client?.chat?.completions?.create !== "function") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "openaiLlm needs a client of the openai package: openaiLlm(new OpenAI()).",
    );
  }
  validate(optionsSchema, options, "INVALID_ARGUMENT", "openaiLlm options");

  return async (request: LlmRequest): Promise<AssistantMessage> => {
    const { signal } = request;
    const { provider, model } = splitModelId(request.model);
    const name = typeof options.model === "function" ? options.model(request.model) : (options.model ?? model);
    const body = {
      ...(typeof options.params === "function" ? options.params(request) : options.params),
      model: name,
      messages: toChatMessages(request, provider),
      ...(request.tools?.length && { tools: toChatTools(request.tools) }),
      ...(request.maxTokens && { [options.maxTokensField ?? maxTokensField(client, name)]: request.maxTokens }),
      stream: false,
    };
    try {
      const answer = fromChatCompletion(await client.chat.completions.create(body as never, { signal }));
      return { ...answer, api: "openai-completions", ...(provider && { provider }), model };
    } catch (error) {
      // The client reports an abort in its own words, which would hide a timeout from the caller.
      signal?.throwIfAborted();
      throw error;
    }
  };
}

function splitModelId(id: string): { provider?: string; model: string } {
  const slash = id.indexOf("/");
  return slash > 0 ? { provider: id.slice(0, slash), model: id.slice(slash + 1) } : { model: id };
}

/** OpenAI's reasoning models refuse the older field, and other servers may silently ignore the newer one. */
function maxTokensField(client: OpenaiClient, model: string): string {
  return OPENAI_HOST.test(client.baseURL ?? "") || REASONING_MODEL.test(model) ? "max_completion_tokens" : "max_tokens";
}
