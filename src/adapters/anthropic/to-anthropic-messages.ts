import type { Tool } from "../../transcript/llm.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isText,
  isThinking,
  isToolCall,
  type ModelMessage,
} from "../../transcript/message.js";
import { serverBlockOf } from "../../transcript/server-blocks.js";
import { isPrivateBlock, withoutPrivateFields } from "../shared/private-data.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { toInputBlock, withoutMarks } from "./input-blocks.js";

export interface WireMessage {
  role: "user" | "assistant";
  content: object[];
}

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
export function toAnthropicMessages(messages: ModelMessage[], compacts: boolean): WireMessage[] {
  const wire: WireMessage[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const content = toContent(message, compacts);
    const last = wire.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) wire.push({ role, content });
  }
  return wire;
}

function toContent(message: ModelMessage, compacts: boolean): object[] {
  if (message.role === "assistant") return message.content.flatMap((block) => toAnswerBlocks(block, message, compacts));
  const content = blocksOf(message).map(toInputBlock);
  if (message.role === "user") return content;
  return [
    { type: "tool_result", tool_use_id: message.toolCallId, content, ...(message.isError && { is_error: true }) },
  ];
}

function toAnswerBlocks(block: Block, { api = "anthropic" }: AssistantMessage, compacts: boolean): object[] {
  const server = serverBlockOf(block);
  if (server?.kind === "compaction" && server.vendor === "anthropic") {
    const { summary, signature } = server;
    // The summary has to be read even if the host has turned compaction off since.
    if (!compacts && !signature) return summary ? [{ type: "text", text: summary }] : [];
    if (block.type !== "compaction") return [{ type: "compaction", content: summary ?? null, signature }];
    return [withoutMarks(withoutPrivateFields(block))];
  }
  const isOwn = api.includes("anthropic");
  const own = (field: string): unknown => (isOwn ? Reflect.get(block, field) : undefined);
  if (isText(block)) return [{ type: "text", text: block.text, citations: own("citations") }];
  if (isToolCall(block)) {
    const { id, name, arguments: input } = block;
    return [{ type: "tool_use", id, name, input, caller: own("caller"), toolset_name: own("toolset_name") }];
  }
  if (!isThinking(block)) return isOwn && !isPrivateBlock(block) ? [withoutMarks({ ...block })] : [];
  const { thinking, thinkingSignature: signature, redacted } = block;
  if (!signature) return [];
  return [redacted ? { type: "redacted_thinking", data: signature } : { type: "thinking", thinking, signature }];
}
