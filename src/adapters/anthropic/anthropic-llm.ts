import type { MessageStreamEvent } from "@anthropic-ai/sdk/resources/messages";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import type { Llm } from "../../transcript/llm.js";
import { type CacheTtl, cacheTtlOf } from "../shared/cache-marks.js";
import { type ClientLlmOptions, clientLlm, clientOptionsSchema, listIn, requireClient } from "../shared/client-llm.js";
import { requireCompactions } from "../shared/require-compactions.js";
import { withBreakpoints } from "./breakpoints.js";
import { fromAnthropicMessage } from "./from-anthropic-message.js";
import { outputLimitOf } from "./output-limit.js";
import { compactsAtThreshold, paramsFor, withoutThinkingEdits } from "./params.js";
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

/** The options of `anthropicLlm`. */
export interface AnthropicLlmOptions extends ClientLlmOptions {
  /** How long the prompt stays cached, or `false` for no breakpoints. Default: as long as pruning waits. */
  cacheTtl?: CacheTtl | false;
}

const optionsSchema = clientOptionsSchema.extend({
  cacheTtl: z
    .union([z.enum(["5m", "1h"]), z.literal(false)], z.saying('Invalid option: expected one of "5m"|"1h"|false'))
    .optional(),
});

const LIFE_OF = { "5m": 300_000, "1h": 3_600_000 };

/**
 * An `Llm` for Anthropic's Messages API. The client's errors are thrown unchanged.
 *
 * @example
 * ```ts
 * import Anthropic from "@anthropic-ai/sdk";
 * import { anthropicLlm } from "threadkeep/anthropic";
 *
 * const llm = anthropicLlm(new Anthropic());
 * ```
 */
export function anthropicLlm(client: AnthropicClient, options: AnthropicLlmOptions = {}): Llm {
  requireClient(client?.messages?.stream, "anthropicLlm", "@anthropic-ai/sdk", "Anthropic");
  validate(optionsSchema, options, "INVALID_ARGUMENT", "anthropicLlm options");

  return clientLlm(
    "anthropic-messages",
    client.baseURL || "https://api.anthropic.com",
    options,
    async ({ request, model, params: given, stream, show }) => {
      const { system, signal } = request;
      const params = paramsFor(request, given);
      const limit = outputLimitOf(model, stream, request.answerRoom);
      const { messages, ...limits } = planThinking(request, params, limit);
      const tools = [...toAnthropicTools(request.tools ?? []), ...(listIn(params.tools) as object[])];
      const body = {
        ...(limits.thinking?.type === "disabled" ? withoutThinkingEdits(params) : params),
        model,
        ...limits,
        ...(tools.length > 0 && { tools }),
        ...(system?.trim() && { system: [{ type: "text", text: system }] }),
        messages: toAnthropicMessages(messages, compactsAtThreshold(params)),
        stream: options.stream ?? (stream || limits.max_tokens > limit.unstreamed),
      };
      requireCompactions(request, { anthropic: ["compaction", "text", "non_standard"] });
      const asked = cacheTtlOf(request);
      const ttl = asked && (options.cacheTtl ?? asked);
      const sent = (ttl ? withBreakpoints(body, ttl) : body) as never;
      const answer = fromAnthropicMessage(
        await (body.stream
          ? readStream(client.messages.stream(sent, { signal }), show)
          : client.messages.create(sent, { signal })),
      );
      return ttl === asked ? answer : { ...answer, cacheLife: ttl ? LIFE_OF[ttl] : 0 };
    },
  );
}

async function readStream(
  events: ReturnType<AnthropicClient["messages"]["stream"]>,
  show: (text: string) => Promise<void>,
): Promise<unknown> {
  for await (const event of events as AsyncIterable<MessageStreamEvent>) {
    if (event.type === "content_block_delta" && event.delta.type === "text_delta") await show(event.delta.text);
  }
  return events.finalMessage();
}
