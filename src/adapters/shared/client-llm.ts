import { splitModelId } from "../../budget/model.js";
import { silenceFilter } from "../../context/silence.js";
import { ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { aFunction } from "../../shared/validate.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import { type AssistantMessage, textOf } from "../../transcript/message.js";
import { requireModel, requireProvider } from "./serves-model.js";

/** What every `Llm` over a vendor's client takes. */
export interface ClientLlmOptions {
  /** The server's name for the model, or a function from the configured id to it. Default: the id after its first `/`. */
  model?: string | ((id: string) => string);
  /** More fields for the body, such as `temperature`. The request's own fields win. */
  params?: Record<string, unknown> | ((request: LlmRequest) => Record<string, unknown>);
  /**
   * Gets each piece of a reply's text, without the silent token, and never a summary or memory notes. It is awaited, and
   * an error that it throws ends the call. From the first piece on, a failed call is not retried.
   */
  onText?: (text: string, request: LlmRequest) => unknown;
  /** Whether answers are streamed from the server. Default: those that go to `onText`. */
  stream?: boolean;
}

export interface ClientCall {
  request: LlmRequest;
  /** The server's name for the model. */
  model: string;
  provider: string | undefined;
  params: Record<string, unknown>;
  stream: boolean;
  show(text: string): Promise<void>;
}

export const clientOptionsSchema = z.strictObject({
  model: z.union([z.string().min(1), aFunction]).optional(),
  params: z.union([z.record(z.string(), z.unknown()), aFunction]).optional(),
  onText: aFunction.optional(),
  stream: z.boolean().optional(),
});

/** A list in the host's `params` that the request adds to, such as the server's own tools. */
export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function requireClient(method: unknown, factory: string, packageName: string, className: string): void {
  if (typeof method === "function") return;
  const message = `${factory} needs a client of the ${packageName} package: ${factory}(new ${className}()).`;
  throw new ThreadkeepError("INVALID_ARGUMENT", message);
}

/** An `Llm` around one call to a client, whose errors are thrown unchanged. */
export function clientLlm(
  api: string,
  baseUrl: string,
  options: ClientLlmOptions,
  send: (call: ClientCall) => Promise<AssistantMessage>,
): Llm {
  return async (request: LlmRequest): Promise<AssistantMessage> => {
    // A function of the id is the host's own way to reach each model.
    if (typeof options.model !== "function") requireProvider(request, baseUrl);
    if (typeof options.model === "string") requireModel(request, options.model);
    const split = splitModelId(request.model);
    const provider = request.model.includes("/") ? split.provider : undefined;
    const model = typeof options.model === "function" ? options.model(request.model) : (options.model ?? split.name);
    const params = (typeof options.params === "function" ? options.params(request) : options.params) ?? {};
    const onText = request.purpose === "reply" ? options.onText : undefined;
    const filter = onText && silenceFilter(request.silence);
    let cameInPieces = false;
    async function pass(text: string | undefined): Promise<void> {
      if (!text) return;
      request.markDelivered?.();
      await onText?.(text, request);
    }
    function show(text: string): Promise<void> {
      cameInPieces ||= text !== "";
      return pass(filter?.push(text));
    }
    try {
      const answer = await send({ request, model, provider, params, stream: options.stream ?? Boolean(onText), show });
      // Text that did not come in pieces is shown whole.
      await pass(filter && (cameInPieces ? "" : filter.push(textOf(answer))) + filter.end());
      return { ...answer, api, ...(provider && { provider }), model: split.name };
    } catch (error) {
      // Clients report an abort in their own words, which would hide a timeout from the caller.
      request.signal?.throwIfAborted();
      throw error;
    }
  };
}
