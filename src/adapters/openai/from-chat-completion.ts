import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  type StopReason,
  type ToolCallBlock,
  textOf,
} from "../../transcript/message.js";
import { newCallId, toArguments } from "../shared/answer-parts.js";
import { fromDataUrl } from "../shared/data-url.js";
import { text, throwIfFailure } from "../shared/wire-answer.js";
import { extraContent, reasoningSchema, toThinking } from "./chat-reasoning.js";
import { usageOf, usageSchema } from "./read-usage.js";

/** What a message and a stream's piece of one have in common. */
export const messageSchema = reasoningSchema.extend({
  content: z.union([text, z.array(z.looseObject({ type: z.string() }))]).optional(),
  refusal: text,
  images: z.array(z.object({ image_url: z.object({ url: z.string() }).optional() })).nullish(),
  audio: z.object({ data: text, transcript: text }).nullish(),
  annotations: z.array(z.object({ type: text })).nullish(),
});
const callSchema = z.object({
  id: text,
  function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
  extra_content: extraContent,
});
const choiceSchema = z.object({
  finish_reason: text,
  error: z.object({ message: text }).nullish(),
  message: messageSchema.extend({ tool_calls: z.array(callSchema).nullish() }),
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

/** `audioFormat` is the one that was asked for, which the answer does not repeat. */
export function fromChatCompletion(response: unknown, audioFormat: unknown = "wav"): AssistantMessage {
  throwIfFailure(response);
  const subject = "answer from the server (check that baseURL names a Chat Completions API)";
  const { id, choices, usage } = validate(completionSchema, response, "INVALID_MESSAGE", subject);
  const [{ message, finish_reason: reason, error }] = choices;
  const cutShort = CUT_SHORT.get(reason);
  const calls = (message.tool_calls ?? []).map((call) => toToolCall(call, cutShort !== undefined));
  const said = Array.isArray(message.content) ? textOf({ content: message.content as Block[] }) : message.content;
  const content: Block[] = [
    ...toThinking(message),
    ...[said, message.refusal, message.audio?.transcript]
      .filter(Boolean)
      .map((words) => ({ type: "text", text: words }) as Block),
    ...(message.images ?? []).flatMap(({ image_url: image }) => (image ? toImage(image.url) : [])),
    ...(message.audio?.data
      ? [{ type: "file" as const, mimeType: `audio/${audioFormat}`, data: message.audio.data }]
      : []),
    ...calls,
  ];
  // The calls decide, since some servers say "stop" after them.
  const stopReason = cutShort ?? (calls.length > 0 ? "toolUse" : "stop");
  const rawStopReason = message.refusal ? "refusal" : reason;
  // What a search found is billed as input, and is not in the next prompt.
  const hasSearched = message.annotations?.some(({ type }) => type === "url_citation");
  return {
    role: "assistant",
    content,
    stopReason,
    ...(rawStopReason && { rawStopReason }),
    ...(stopReason === "error" && { errorMessage: error?.message ?? `The provider ended the answer: ${reason}.` }),
    ...(usage && { usage: { ...usageOf(usage), ...(hasSearched && { prompt: 0 }) } }),
    ...(id && { responseId: id }),
  };
}

function toToolCall(call: z.infer<typeof callSchema>, cutShort: boolean): ToolCallBlock {
  const id = call.id || newCallId();
  const thoughtSignature = call.extra_content?.google?.thought_signature;
  const args = toArguments(call.function.arguments, cutShort);
  return {
    type: "toolCall",
    id,
    name: call.function.name,
    arguments: args,
    ...(thoughtSignature && { thoughtSignature }),
  };
}

function toImage(url: string): Block {
  const inline = fromDataUrl(url);
  return inline ? { type: "image", ...inline } : { type: "image_url", image_url: { url } };
}
