import type { ContentBlock } from "@anthropic-ai/sdk/resources/messages";
import { sumOf } from "../../shared/numbers.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  isToolCall,
  type StopReason,
  type Usage,
} from "../../transcript/message.js";
import { withPromptSize } from "../../transcript/server-blocks.js";
import { toArguments } from "../shared/answer-parts.js";
import { count, text, throwIfFailure } from "../shared/wire-answer.js";

const passSchema = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
const usageSchema = passSchema.extend({
  output_tokens_details: z.object({ thinking_tokens: count }).nullish(),
  server_tool_use: z.record(z.string(), z.unknown()).nullish(),
  iterations: z.array(passSchema.extend({ type: z.string() })).nullish(),
});
type Pass = z.infer<typeof passSchema>;
const messageSchema = z.object({
  id: text,
  content: z.array(z.looseObject({ type: z.string() })),
  stop_reason: text,
  stop_details: z.object({ explanation: text }).nullish(),
  usage: usageSchema.nullish(),
  context_management: z.object({ applied_edits: z.array(z.unknown()).nullish() }).nullish(),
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
  const { id, stop_reason: reason, stop_details: details, usage, context_management } = answer;
  const cutShort = CUT_SHORT.get(reason);
  const content = (answer.content as unknown as ContentBlock[]).map((block) => toBlock(block, cutShort !== undefined));
  return withPromptSize({
    role: "assistant",
    content,
    stopReason: cutShort ?? (content.some(isToolCall) ? "toolUse" : "stop"),
    ...(reason && { rawStopReason: reason }),
    ...(cutShort === "error" && { errorMessage: details?.explanation ?? `The provider ended the answer: ${reason}.` }),
    ...(usage && { usage: toUsage(usage) }),
    ...(id && { responseId: id }),
    ...(context_management?.applied_edits?.length && { context_management }),
  });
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

const isSampling = ({ type }: { type: string }): boolean => type === "message" || type === "fallback_message";

/** The totals are sums over the samplings, and leave out other passes, such as a compaction. Those are billed too. */
function toUsage(usage: z.infer<typeof usageSchema>): Usage {
  const iterations = usage.iterations ?? [];
  const billed: Pass[] = [usage, ...iterations.filter((pass) => !isSampling(pass))];
  const total = (name: keyof Pass): number => sumOf(billed, (pass) => pass[name] ?? 0);
  const [input, output] = [total("input_tokens"), total("output_tokens")];
  const [cacheRead, cacheWrite] = [total("cache_read_input_tokens"), total("cache_creation_input_tokens")];
  const reasoning = usage.output_tokens_details?.thinking_tokens;
  const last = iterations.findLast(isSampling);
  const ranTools = Object.values(usage.server_tool_use ?? {}).some(Boolean);
  const prompt =
    (last?.input_tokens ?? 0) + (last?.cache_read_input_tokens ?? 0) + (last?.cache_creation_input_tokens ?? 0);
  return {
    input,
    output,
    cacheRead,
    cacheWrite,
    ...(reasoning && { reasoning }),
    ...((ranTools || billed.length > 1 || iterations.length > 1) && { prompt }),
    totalTokens: input + cacheRead + cacheWrite + output,
  };
}
