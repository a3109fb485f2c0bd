import type { MessageStreamEvent } from "@anthropic-ai/sdk/resources/messages";
import * as z from "zod";
import { validate } from "../../shared/validate.js";
import type { Llm } from "../../transcript/llm.js";
import { type ClientLlmOptions, clientLlm, clientOptionsSchema, listIn, requireClient } from "../shared/client-llm.js";
import { type CacheTtl, isOneOff, withBreakpoints } from "./breakpoints.js";
import { fromAnthropicMessage } from "./from-anthropic-message.js";
import { planThinking } from "./plan-thinking.js";
import { toAnthropicMessages, toAnthropicTools } from "./to-anthropic-messages.js";

/** The part of an `@anthropic-ai/sdk` client that is used. `client.beta` has it too. */
export interface AnthropicClient {
  baseURL?: string;
  messages: {
    create(body: never, options: { signal: AbortSignal }): PromiseLike<unknown>;
    stream(
      body: never,
      options: { signal: AbortSignal },
    ): AsyncIterable<unknown> & { finalMessage(): PromiseLike<unknown> };
  };
}

export interface AnthropicLlmOptions extends ClientLlmOptions {
  /** How long the prompt stays cached, or `false` for no breakpoints. Default `1h`, which is what pruning waits for. */
  cacheTtl?: CacheTtl | false;
}

const optionsSchema = clientOptionsSchema.extend({ cacheTtl: z.literal(["5m", "1h", false]).optional() });

/** Above this, the client refuses to call some models without streaming. */
const MOST_TOKENS_UNSTREAMED = 8192;

/** An `Llm` for Anthropic's Messages API. The client's errors are thrown unchanged. */
export function anthropicLlm(client: AnthropicClient, options: AnthropicLlmOptions = {}): Llm {
  requireClient(client?.messages?.stream, "anthropicLlm", "@anthropic-ai/sdk", "Anthropic");
  validate(optionsSchema, options, "INVALID_ARGUMENT", "anthropicLlm options");
  const { cacheTtl = "1h" } = options;

  return clientLlm(
    "anthropic-messages",
    client.baseURL || "https://api.anthropic.com",
    options,
    async ({ request, model, params, stream, show }) => {
      const { system, signal } = request;
      const { messages, ...limits } = planThinking(request, params);
      const tools = [...toAnthropicTools(request.tools ?? []), ...(listIn(params.tools) as object[])];
      const prompt = {
        ...(tools.length > 0 && { tools }),
        ...(system?.trim() && { system: [{ type: "text", text: system }] }),
        messages: toAnthropicMessages(messages),
      };
      const body = {
        ...params,
        model,
        ...limits,
        ...(cacheTtl && !isOneOff(request) ? withBreakpoints(prompt, cacheTtl) : prompt),
        stream: options.stream ?? (stream || limits.max_tokens > MOST_TOKENS_UNSTREAMED),
      };
      if (!body.stream) return fromAnthropicMessage(await client.messages.create(body as never, { signal }));
      const events = client.messages.stream(body as never, { signal });
      for await (const event of events as AsyncIterable<MessageStreamEvent>) {
        if (event.type === "content_block_delta" && event.delta.type === "text_delta") await show(event.delta.text);
      }
      return fromAnthropicMessage(await events.finalMessage());
    },
  );
}
