import { randomBytes } from "node:crypto";
import { z } from "zod";
import { isObject, type JsonObject } from "../../shared/json.js";
import { validate } from "../../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  type StopReason,
  type ToolCallBlock,
  textOf,
  type Usage,
} from "../../transcript/message.js";
import { REASONING_FIELDS } from "./reasoning-fields.js";

// Looser than OpenAI's own types, since compatible servers leave fields out or set them to null.
const text = z.string().nullish();
const count = z.number().nullish();
const callSchema = z.object({ id: text, function: z.object({ name: z.string(), arguments: z.unknown().optional() }) });
const usageSchema = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
  completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
});
const choiceSchema = z.object({
  finish_reason: text,
  error: z.object({ message: text }).nullish(),
  message: z.object({
    content: z.union([text, z.array(z.looseObject({ type: z.string() }))]).optional(),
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
  // Some gateways report a failure with status 200. It stays a provider's error, so that an overflow is recognised.
  if (isObject(response) && response.error) {
    const { error } = response;
    throw Object.assign(new Error(`The server answered with an error: ${JSON.stringify(error)}`), { error });
  }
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
    ...(usage && { usage: toUsage(usage) }),
    ...(id && { responseId: id }),
  };
}

function toToolCall(call: z.infer<typeof callSchema>, cutShort: boolean): ToolCallBlock {
  const id = call.id || `call_${randomBytes(12).toString("hex")}`;
  return { type: "toolCall", id, name: call.function.name, arguments: toArguments(call.function.arguments, cutShort) };
}

/** What is not a JSON object is kept whole: an empty object would let a tool run on its defaults unnoticed. */
function toArguments(raw: unknown, cutShort: boolean): JsonObject {
  if (isObject(raw)) return raw;
  const source = typeof raw === "string" ? raw : (JSON.stringify(raw ?? undefined) ?? "");
  if (source.trim() === "" && !cutShort) return {};
  try {
    const parsed: unknown = JSON.parse(source);
    return isObject(parsed) ? parsed : { unparsedArguments: source };
  } catch {
    return { unparsedArguments: source };
  }
}

/** `prompt_tokens` includes the cached tokens, and our `input` does not. */
function toUsage(usage: z.infer<typeof usageSchema>): Usage {
  const prompt = usage.prompt_tokens ?? 0;
  const output = usage.completion_tokens ?? 0;
  const cacheRead = Math.min(prompt, usage.prompt_tokens_details?.cached_tokens ?? 0);
  const cacheWrite = Math.min(prompt - cacheRead, usage.prompt_tokens_details?.cache_write_tokens ?? 0);
  const reasoning = usage.completion_tokens_details?.reasoning_tokens;
  const input = prompt - cacheRead - cacheWrite;
  return { input, output, cacheRead, cacheWrite, ...(reasoning && { reasoning }), totalTokens: prompt + output };
}
