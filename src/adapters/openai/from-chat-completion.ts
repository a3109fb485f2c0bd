import * as z from "zod";
import { validate } from "../../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  type StopReason,
  type ToolCallBlock,
  textOf,
  type Usage,
} from "../../transcript/message.js";
import { newCallId, toArguments, toUsage } from "../shared/answer-parts.js";
import { cacheDetails, count, reasoningDetails, text, throwIfFailure } from "../shared/wire-answer.js";
import { REASONING_FIELDS } from "./reasoning-fields.js";

export const chatContent = z.union([text, z.array(z.looseObject({ type: z.string() }))]).optional();
const callSchema = z.object({ id: text, function: z.object({ name: z.string(), arguments: z.unknown().optional() }) });
const usageSchema = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  prompt_tokens_details: cacheDetails,
  completion_tokens_details: reasoningDetails,
});
const choiceSchema = z.object({
  finish_reason: text,
  error: z.object({ message: text }).nullish(),
  message: z.object({
    content: chatContent,
    refusal: text,
    reasoning_content: text,
    reasoning: text,
    tool_calls: z.array(callSchema).nullish(),
  }),
});
const completionSchema = z.object({
  id: text,
  choices: z.tuple([choiceSchema], z.unknown()),
  usage: usageSchema.nullish(),
});

const CUT_SHORT: ReadonlyMap<unknown, StopReason> = new Map([
  ["length", "length"],
  ["max_tokens", "length"],
  ["model_length", "length"],
  ["model_context_window_exceeded", "length"],
  ["content_filter", "error"],
  ["error", "error"],
]);

export function fromChatCompletion(response: unknown): AssistantMessage {
  throwIfFailure(response);
  const subject = "answer from the server (check that baseURL names a Chat Completions API)";
  const { id, choices, usage } = validate(completionSchema, response, "INVALID_MESSAGE", subject);
  const [{ message, finish_reason: reason, error }] = choices;
  const cutShort = CUT_SHORT.get(reason);
  const calls = (message.tool_calls ?? []).map((call) => toToolCall(call, cutShort !== undefined));
  const reasoningField = REASONING_FIELDS.find((field) => message[field]);
  const said = Array.isArray(message.content) ? textOf({ content: message.content }) : message.content;
  const content: Block[] = [
    ...(reasoningField
      ? [{ type: "thinking", thinking: message[reasoningField], thinkingSignature: reasoningField }]
      : []),
    ...[said, message.refusal].filter(Boolean).map((words) => ({ type: "text", text: words })),
    ...calls,
  ];
  // The calls decide, since some servers say "stop" after them.
  const stopReason = cutShort ?? (calls.length > 0 ? "toolUse" : "stop");
  const rawStopReason = message.refusal ? "refusal" : reason;
  return {
    role: "assistant",
    content,
    stopReason,
    ...(rawStopReason && { rawStopReason }),
    ...(stopReason === "error" && { errorMessage: error?.message ?? `The provider ended the answer: ${reason}.` }),
    ...(usage && { usage: usageOf(usage) }),
    ...(id && { responseId: id }),
  };
}

function toToolCall(call: z.infer<typeof callSchema>, cutShort: boolean): ToolCallBlock {
  const id = call.id || newCallId();
  return { type: "toolCall", id, name: call.function.name, arguments: toArguments(call.function.arguments, cutShort) };
}

function usageOf(usage: z.infer<typeof usageSchema>): Usage {
  const { prompt_tokens, completion_tokens, prompt_tokens_details, completion_tokens_details } = usage;
  return toUsage(prompt_tokens, completion_tokens, { ...prompt_tokens_details, ...completion_tokens_details });
}
