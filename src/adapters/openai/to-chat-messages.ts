import type {
  ChatCompletionContentPart,
  ChatCompletionMessageParam,
  ChatCompletionTool,
} from "openai/resources/chat/completions";
import { isObject } from "../../shared/json.js";
import type { LlmRequest, Tool } from "../../transcript/llm.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isImage,
  isText,
  isThinking,
  type ToolResultMessage,
  textOf,
  toolCallsOf,
} from "../../transcript/message.js";
import { toDataUrl } from "../shared/data-url.js";
import { NO_PARAMETERS, unsendable } from "../shared/request-parts.js";
import { REASONING_FIELDS } from "./reasoning-fields.js";

const NATIVE_PARTS = ["file", "input_audio", "image_url"];

export function toChatTools(tools: Tool[]): ChatCompletionTool[] {
  return tools.map(({ name, description, parameters = NO_PARAMETERS }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

export function toChatMessages({ system, messages }: LlmRequest, provider?: string): ChatCompletionMessageParam[] {
  const chat: ChatCompletionMessageParam[] = system ? [{ role: "system", content: system }] : [];
  let attachments: ChatCompletionContentPart[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") chat.push({ role: "user", content: toContent(blocksOf(message).map(toPart)) });
    else if (message.role === "assistant") chat.push(toAssistant(message, provider));
    else {
      const media = message.content.filter((block) => !isText(block)).map(toPart);
      chat.push({ role: "tool", tool_call_id: message.toolCallId, content: resultText(message, media.length > 0) });
      if (media.length > 0)
        attachments.push({ type: "text", text: `Attached to result ${message.toolCallId}:` }, ...media);
      // A tool message takes only text, and nothing may stand between the results of one round.
      if (attachments.length > 0 && messages[index + 1]?.role !== "toolResult") {
        chat.push({ role: "user", content: toContent(attachments) });
        attachments = [];
      }
    }
  }
  return chat;
}

function resultText(result: ToolResultMessage, hasMedia: boolean): string {
  const text = textOf(result) || (hasMedia ? "(attached below)" : "(no output)");
  // The API has no flag for a failed call.
  return result.isError ? `[Tool error] ${text}` : text;
}

/** Text alone goes as a string, which every server accepts. */
function toContent(parts: ChatCompletionContentPart[]): string | ChatCompletionContentPart[] {
  return parts.every((part) => part.type === "text") ? parts.map((part) => part.text).join("\n") : parts;
}

function toPart(block: Block): ChatCompletionContentPart {
  if (isText(block)) return { type: "text", text: block.text };
  if (isImage(block)) return { type: "image_url", image_url: { url: toDataUrl(block) } };
  const payload: unknown = Reflect.get(block, block.type);
  if (NATIVE_PARTS.includes(block.type) && isObject(payload)) {
    return { type: block.type, [block.type]: payload } as unknown as ChatCompletionContentPart;
  }
  return { type: "text", text: unsendable(block) };
}

function toAssistant(message: AssistantMessage, provider: string | undefined): ChatCompletionMessageParam {
  const calls = toolCallsOf(message).map(({ id, name, arguments: args }) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(args) },
  }));
  const fromElsewhere = provider && message.provider && message.provider !== provider;
  return {
    role: "assistant",
    content: textOf(message) || (calls.length > 0 ? null : ""),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(!fromElsewhere && reasoningOf(message)),
  };
}

function reasoningOf({ content }: AssistantMessage): Record<string, string> {
  const fields: Record<string, string> = {};
  for (const { thinking, thinkingSignature } of content.filter(isThinking)) {
    const field = REASONING_FIELDS.find((name) => name === thinkingSignature);
    if (field) fields[field] = (fields[field] ?? "") + thinking;
  }
  return fields;
}
