import type { ChatCompletionTool } from "openai/resources/chat/completions";
import type { JsonObject } from "../../shared/json.js";
import type { LlmRequest, Tool } from "../../transcript/llm.js";
import { mediaOf } from "../../transcript/media.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isText,
  type ToolResultMessage,
  textOf,
  toolCallsOf,
} from "../../transcript/message.js";
import { messagesToMark } from "../shared/cache-marks.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { isFromModel, reasoningOf, signatureOf } from "./chat-reasoning.js";
import type { Endpoint } from "./endpoint.js";
import { placeholderOf, toChatPart } from "./media-parts.js";

export function toChatTools(tools: Tool[]): ChatCompletionTool[] {
  return tools.map(({ name, description, parameters = NO_PARAMETERS }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

/** `extend` adds a framework's own fields to what a user's message or a block has become. */
export function toChatMessages(
  { system, messages }: Pick<LlmRequest, "system" | "messages">,
  endpoint: Endpoint,
  mark: JsonObject | undefined,
  extend: (sent: JsonObject, stored: object) => JsonObject = (sent) => sent,
): JsonObject[] {
  const toPart = (block: Block): JsonObject => extend(toChatPart(block, endpoint), block);
  const say = (role: string, parts: JsonObject[]): JsonObject => ({ role, content: toContent(parts, endpoint) });
  const chat = system ? [say("system", [{ type: "text", text: system }])] : [];
  let attachments: JsonObject[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") chat.push(extend(say("user", blocksOf(message).map(toPart)), message));
    else if (message.role === "assistant") chat.push(toAssistant(message, endpoint));
    else {
      const media = message.content.filter((block) => !isText(block)).map(toPart);
      const text = resultText(message, media.length > 0);
      chat.push({ ...say("tool", [{ type: "text", text }]), tool_call_id: message.toolCallId });
      if (media.length > 0)
        attachments.push({ type: "text", text: `Attached to result ${message.toolCallId}:` }, ...media);
      // A tool message takes only text, and nothing may stand between the results of one round.
      if (attachments.length > 0 && messages[index + 1]?.role !== "toolResult") {
        chat.push(say("user", attachments));
        attachments = [];
      }
    }
  }
  if (mark) addMarks(chat, mark);
  return chat;
}

export function addMarks(chat: JsonObject[], mark: JsonObject): void {
  const system = chat.filter(({ role }) => role === "system");
  for (const { content } of [...system, ...messagesToMark(chat, ({ role }) => role === "assistant")]) {
    const last: JsonObject | undefined = Array.isArray(content) ? content.at(-1) : undefined;
    if (last) last.cache_control = mark;
  }
}

function resultText(result: ToolResultMessage, hasMedia: boolean): string {
  const text = textOf(result) || (hasMedia ? "(attached below)" : "(no output)");
  // The API has no flag for a failed call.
  return result.isError ? `[Tool error] ${text}` : text;
}

/** Plain text goes as a string, which every server accepts. Claude's marks need parts, which stay once a mark has moved on. */
function toContent(parts: JsonObject[], { isClaude }: Endpoint): string | JsonObject[] {
  const isPlain = (part: JsonObject): boolean => part.type === "text" && Object.keys(part).length === 2;
  return !isClaude && parts.every(isPlain) ? parts.map((part) => part.text).join("\n") : parts;
}

function toAssistant(answer: AssistantMessage, endpoint: Endpoint): JsonObject {
  const calls = toolCallsOf(answer).map((call) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
    ...signatureOf(call, answer, endpoint),
  }));
  // Only OpenRouter has a place for an answer's media, and OpenAI forgets the audio that an id stands for.
  const takesImages = endpoint.isOpenRouter && isFromModel(answer, endpoint);
  const images = takesImages ? answer.content.filter((block) => mediaOf(block)?.kind === "image") : [];
  const said = answer.content.flatMap((block) => {
    if (isText(block)) return block.text;
    return mediaOf(block) && !images.includes(block) ? placeholderOf(block) : [];
  });
  return {
    role: "assistant",
    content: said.join("\n") || (calls.length > 0 ? null : ""),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(images.length > 0 && { images: images.map((block) => toChatPart(block, endpoint)) }),
    ...reasoningOf(answer, endpoint),
  };
}
