import type { Tool } from "../../transcript/llm.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isImage,
  isText,
  isThinking,
  isToolCall,
  type ModelMessage,
} from "../../transcript/message.js";
import { isPrivateBlock, withoutPrivateFields } from "../shared/private-data.js";
import { NO_PARAMETERS, unsendable } from "../shared/request-parts.js";

export interface WireMessage {
  role: "user" | "assistant";
  content: object[];
}

const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
/** Other APIs' blocks, which a conversation holds after a change of provider. */
const FOREIGN_BLOCKS = ["file", "image_url", "audio", "video", "input_file", "input_image", "input_audio"];

export const isSignedThinking = (block: Block): boolean =>
  isThinking(block) ? Boolean(block.thinkingSignature) : block.type === "redacted_thinking";

export function toAnthropicTools(tools: Tool[]): object[] {
  return tools.map(({ name, description, parameters = NO_PARAMETERS }) => ({
    name,
    description,
    input_schema: { ...parameters, type: "object" },
  }));
}

/** Neighbours of one role become one message: all the results of a round belong in the message after its calls. */
export function toAnthropicMessages(messages: ModelMessage[]): WireMessage[] {
  const wire: WireMessage[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const content = toContent(message);
    const last = wire.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) wire.push({ role, content });
  }
  return wire;
}

function toContent(message: ModelMessage): object[] {
  if (message.role === "assistant") return message.content.flatMap((block) => toAnswerBlocks(block, message));
  const content = blocksOf(message).map(toInputBlock);
  if (message.role === "user") return content;
  return [
    { type: "tool_result", tool_use_id: message.toolCallId, content, ...(message.isError && { is_error: true }) },
  ];
}

function toInputBlock(block: Block): object {
  if (isText(block)) return { type: "text", text: block.text };
  if (isImage(block) && IMAGE_TYPES.includes(block.mimeType))
    return { type: "image", source: { type: "base64", media_type: block.mimeType, data: block.data } };
  if (block.type === "image" || FOREIGN_BLOCKS.includes(block.type) || isPrivateBlock(block))
    return { type: "text", text: unsendable(block) };
  // Stored breakpoints would add up to more than the API allows.
  return { ...withoutPrivateFields(block), cache_control: undefined };
}

function toAnswerBlocks(block: Block, { api = "anthropic" }: AssistantMessage): object[] {
  const isOwn = api.includes("anthropic");
  const own = (field: string): unknown => (isOwn ? Reflect.get(block, field) : undefined);
  if (isText(block)) return [{ type: "text", text: block.text, citations: own("citations") }];
  if (isToolCall(block)) {
    const { id, name, arguments: input } = block;
    return [{ type: "tool_use", id, name, input, caller: own("caller"), toolset_name: own("toolset_name") }];
  }
  if (!isThinking(block)) return isOwn && !isPrivateBlock(block) ? [block] : [];
  const { thinking, thinkingSignature: signature, redacted } = block;
  if (!signature) return [];
  return [redacted ? { type: "redacted_thinking", data: signature } : { type: "thinking", thinking, signature }];
}
