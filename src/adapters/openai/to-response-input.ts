import type { FunctionTool } from "openai/resources/responses/responses";
import { isObject, type JsonObject, parseJson } from "../../shared/json.js";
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
  type TextBlock,
  type ToolResultMessage,
  textOf,
} from "../../transcript/message.js";
import { toDataUrl } from "../shared/data-url.js";
import { isPrivateBlock } from "../shared/private-data.js";
import { NO_PARAMETERS, unsendable } from "../shared/request-parts.js";

const NATIVE_PARTS = ["input_file", "input_image"];

/** Strict mode refuses a schema with optional fields, so it is turned off. */
export function toResponseTools(tools: Tool[]): FunctionTool[] {
  return tools.map(({ name, description, parameters = NO_PARAMETERS }) => ({
    type: "function",
    name,
    description,
    parameters,
    strict: false,
  }));
}

export function toResponseInput(messages: ModelMessage[]): object[] {
  return messages.flatMap((message) => {
    if (message.role === "assistant") return toItems(message);
    if (message.role === "user") return [{ role: "user", content: blocksOf(message).map(toPart) }];
    return [{ type: "function_call_output", call_id: message.toolCallId.split("|")[0], output: toOutput(message) }];
  });
}

function toOutput({ content, isError }: ToolResultMessage): string | object[] {
  // The API has no flag for a failed call.
  const blocks = isError ? [{ type: "text", text: "[Tool error]" }, ...content] : content;
  return blocks.every(isText) ? textOf({ content: blocks }) : blocks.map(toPart);
}

function toPart(block: Block): object {
  if (isText(block)) return { type: "input_text", text: block.text };
  if (isImage(block)) return { type: "input_image", image_url: toDataUrl(block), detail: "auto" };
  if (NATIVE_PARTS.includes(block.type) && !isPrivateBlock(block)) return block;
  if (block.type === "file" && isObject(block.file)) return { ...block.file, type: "input_file" };
  return { type: "input_text", text: unsendable(block) };
}

/** Reasoning and the ids of the items after it are refused without each other, so they go together or not at all. */
function toItems({ content, api, usage }: AssistantMessage): object[] {
  const said = content.slice(0, content.findLastIndex((block) => !isThinking(block)) + 1);
  const reasoning = said.filter(isThinking).map((block) => objectIn(block.thinkingSignature));
  const linked = reasoning.length > 0 && reasoning.every((item) => item?.encrypted_content);
  // The items of the server's own tools cannot go without their ids.
  const keepsOthers = api?.includes("responses") && (linked || !usage?.reasoning);
  const items: JsonObject[] = [];
  for (const block of said) {
    if (isText(block)) addText(items, block, linked);
    else if (isThinking(block)) {
      const item = reasoning.shift();
      if (linked && item) items.push(item);
    } else if (isToolCall(block)) {
      const [callId, id] = block.id.split("|");
      const call = { call_id: callId, name: block.name, arguments: JSON.stringify(block.arguments) };
      items.push({ type: "function_call", ...(linked && { id }), ...call, namespace: Reflect.get(block, "namespace") });
    } else if (keepsOthers && !isPrivateBlock(block)) items.push({ ...block });
  }
  return items;
}

function addText(
  items: JsonObject[],
  block: TextBlock & { phase?: unknown; annotations?: unknown },
  linked: boolean,
): void {
  // Older transcripts hold the bare id.
  const { id, phase = block.phase } = objectIn(block.textSignature) ?? { id: block.textSignature };
  const part = { type: "output_text", text: block.text, annotations: block.annotations ?? [] };
  const last = items.at(-1);
  if (!linked || !id) items.push({ role: "assistant", content: block.text, phase });
  else if (last?.id === id && Array.isArray(last.content)) last.content.push(part);
  else items.push({ type: "message", role: "assistant", id, status: "completed", content: [part], phase });
}

/** Another API's signature is no JSON. A failed parse is slow, and would come up for every answer at every step. */
function objectIn(signature: unknown): JsonObject | undefined {
  const value = typeof signature === "string" && signature.startsWith("{") ? parseJson(signature) : undefined;
  return isObject(value) ? value : undefined;
}
