import type { AgentInputItem } from "@openai/agents";
import { type AssistantMessage, type Block, type LlmRequest, type ModelMessage, toolCallsOf } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { isThinking, isToolCall } from "../../transcript/message.js";
import type { Endpoint } from "../openai/endpoint.js";
import { fromChatCompletion } from "../openai/from-chat-completion.js";
import { without } from "../openai/host-params.js";
import { toChatMessages } from "../openai/to-chat-messages.js";
import { extrasOf, OPAQUE, withExtras } from "./extras.js";
import { type ModelOutput, toMessages } from "./to-messages.js";

// The SDK's Chat Completions model loses reasoning state, cache writes and the media of results. So the messages are
// written here, and the answer is completed from what the server sent.

/** `filtered` is what a handoff's filter has left, if there is one. */
export function toChatInput(
  { system, messages }: LlmRequest,
  filtered: AgentInputItem[] | undefined,
  endpoint: Endpoint,
  mark: JsonObject | undefined,
): JsonObject[] {
  const sent = filtered ? withStoredReasoning(filtered, messages) : messages;
  return toChatMessages({ system, messages: sent }, endpoint, mark, withHostFields);
}

/** The SDK's items do not hold the state that a tool loop needs back. */
function withStoredReasoning(items: AgentInputItem[], context: ModelMessage[]): ModelMessage[] {
  const answers = new Map(
    context.flatMap((message) => toolCallsOf(message).map((call) => [call.id, { message, call }])),
  );
  return toMessages(items).map((message) => {
    if (message.role === "custom") return { role: "user", content: message.content };
    const stored = message.role === "assistant" ? answers.get(toolCallsOf(message)[0]?.id ?? "")?.message : undefined;
    if (message.role !== "assistant" || stored?.role !== "assistant") return message as ModelMessage;
    const signed = (block: Block): Block =>
      isToolCall(block) ? { ...block, thoughtSignature: answers.get(block.id)?.call.thoughtSignature } : block;
    const said = message.content.filter((block) => !isThinking(block)).map(signed);
    return { ...stored, content: [...stored.content.filter(isThinking), ...said] };
  });
}

function withHostFields(sent: JsonObject, stored: object): JsonObject {
  const { item, part } = extrasOf(stored);
  const { providerData, detail, promptCacheBreakpoint } = item ?? part ?? ({ ...stored } as JsonObject);
  const fields = isObject(providerData) ? providerData : {};
  const own = isObject(fields.image_url) ? fields.image_url : {};
  return {
    ...without(fields, ["cache_control", "phase", "filename"]),
    ...sent,
    ...(isObject(sent.image_url) && { image_url: { detail, ...own, ...sent.image_url } }),
    ...(isObject(promptCacheBreakpoint) && { prompt_cache_breakpoint: promptCacheBreakpoint }),
  };
}

/** The SDK's answer, with what it has left out of the server's. */
export function withCompletion(
  answer: AssistantMessage,
  response: ModelOutput,
  audioFormat: unknown,
): AssistantMessage {
  if (!response.providerData?.choices) return answer;
  const { content: blocks, ...whole } = fromChatCompletion(response.providerData, audioFormat);
  const left = answer.content.filter(({ type }) => type !== OPAQUE).map(withoutCopies);
  const content = blocks.flatMap((block): Block[] => {
    const at = left.findIndex(({ type }) => type === block.type);
    const [twin] = at < 0 ? [] : left.splice(at, 1);
    // The calls that count are those that the SDK runs.
    if (isToolCall(block)) return twin ? [{ ...block, ...twin }] : [];
    return [{ ...twin, ...block }];
  });
  content.push(...left);
  return {
    ...answer,
    ...whole,
    content,
    ...(content.some(isToolCall) && { stopReason: "toolUse", errorMessage: undefined }),
  };
}

/** The SDK hangs the rest of the message on its text. These fields have blocks of their own. */
function withoutCopies(block: Block): Block {
  const { part } = extrasOf(block);
  if (!isObject(part?.providerData)) return block;
  const providerData = without(part.providerData, ["images", "audio", "reasoning_details", "reasoning_content"]);
  return withExtras(block, { part: { ...part, providerData } });
}
