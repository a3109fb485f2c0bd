import type { ContentBlock } from "@anthropic-ai/sdk/resources/messages";
import * as z from "zod";
import { validate } from "../../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  isToolCall,
  type StopReason,
  type Usage,
} from "../../transcript/message.js";
import { toArguments } from "../shared/answer-parts.js";
import { count, text, throwIfFailure } from "../shared/wire-answer.js";

const promptSchema = z.object({
  input_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
const usageSchema = promptSchema.extend({
  output_tokens: count,
  output_tokens_details: z.object({ thinking_tokens: count }).nullish(),
  iterations: z.array(promptSchema.extend({ type: z.string() })).nullish(),
});
const messageSchema = z.object({
  id: text,
  content: z.array(z.looseObject({ type: z.string() })),
  stop_reason: text,
  stop_details: z.object({ explanation: text }).nullish(),
  usage: usageSchema.nullish(),
});

const CUT_SHORT: ReadonlyMap<unknown, StopReason> = new Map([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "error"],
  ["schema_enforcement_failed", "error"],
]);

export function fromAnthropicMessage(message: unknown): AssistantMessage {
  throwIfFailure(message);
  const subject = "answer from the server (check that baseURL names a Messages API)";
  const answer = validate(messageSchema, message, "INVALID_MESSAGE", subject);
  const { id, stop_reason: reason, stop_details: details, usage } = answer;
  const cutShort = CUT_SHORT.get(reason);
  const content = (answer.content as unknown as ContentBlock[]).map((block) => toBlock(block, cutShort !== undefined));
  return {
    role: "assistant",
    content,
    stopReason: cutShort ?? (content.some(isToolCall) ? "toolUse" : "stop"),
    ...(reason && { rawStopReason: reason }),
    ...(cutShort === "error" && { errorMessage: details?.explanation ?? `The provider ended the answer: ${reason}.` }),
    ...(usage && { usage: toUsage(usage) }),
    ...(id && { responseId: id }),
  };
}

function toBlock(block: ContentBlock, cutShort: boolean): Block {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text, ...(block.citations?.length && { citations: block.citations }) };
    case "thinking":
      return {
        type: "thinking",
        thinking: block.thinking,
        ...(block.signature && { thinkingSignature: block.signature }),
      };
    case "redacted_thinking":
      return { type: "thinking", thinking: "", thinkingSignature: block.data, redacted: true };
    case "tool_use": {
      const { input, ...call } = block;
      return { ...call, type: "toolCall", arguments: toArguments(input, cutShort) };
    }
    default:
      return { ...block };
  }
}

/** Where the server sampled several times, its totals are sums, and the last sampling gives the prompt's size. */
function toUsage(usage: z.infer<typeof usageSchema>): Usage {
  const prompt = usage.iterations?.findLast(({ type }) => type === "message" || type === "fallback_message") ?? usage;
  const input = prompt.input_tokens ?? 0;
  const cacheRead = prompt.cache_read_input_tokens ?? 0;
  const cacheWrite = prompt.cache_creation_input_tokens ?? 0;
  const output = usage.output_tokens ?? 0;
  const reasoning = usage.output_tokens_details?.thinking_tokens;
  const totalTokens = input + cacheRead + cacheWrite + output;
  return { input, output, cacheRead, cacheWrite, ...(reasoning && { reasoning }), totalTokens };
}
