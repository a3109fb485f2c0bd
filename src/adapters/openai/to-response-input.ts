import type { FunctionTool } from "openai/resources/responses/responses";
import { isObject, type JsonObject, parseJson } from "../../shared/json.js";
import type { Tool } from "../../transcript/llm.js";
import { mediaOf } from "../../transcript/media.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isText,
  isThinking,
  isToolCall,
  type ModelMessage,
  type TextBlock,
  type ToolResultMessage,
  textOf,
} from "../../transcript/message.js";
import { isPrivateBlock } from "../shared/private-data.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { isCompaction, toCompactionItem, windowOf } from "./compaction-items.js";
import { without } from "./host-params.js";
import { MADE_BY_YOU, toResponsePart } from "./media-parts.js";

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
  const start = messages.findLastIndex((message) => message.role === "assistant" && message.content.some(windowOf));
  const input: object[] = [];
  let made: Block[] = [];
  for (const [index, message] of messages.entries()) {
    if (index < start) continue;
    if (message.role === "assistant") input.push(...toItems(message, made));
    else if (message.role === "user") input.push({ role: "user", content: blocksOf(message).map(toResponsePart) });
    else
      input.push({
        type: "function_call_output",
        call_id: message.toolCallId.split("|")[0],
        output: toOutput(message),
      });
    if (made.length > 0 && messages[index + 1]?.role !== "toolResult") {
      input.push({ role: "user", content: [MADE_BY_YOU, ...made].map(toResponsePart) });
      made = [];
    }
  }
  return input;
}

function toOutput({ content, isError }: ToolResultMessage): string | object[] {
  // The API has no flag for a failed call.
  const blocks = isError ? [{ type: "text" as const, text: "[Tool error]" }, ...content] : content;
  return blocks.every(isText) ? textOf({ content: blocks }) : blocks.map(toResponsePart);
}

/** The server would have to look these up. */
const isReference = (block: Block): boolean =>
  block.type === "item_reference" || (block.type === "image_generation_call" && !Reflect.get(block, "result"));

/** Whether a block can no longer be the item that the reasoning before it led to, as after an edit. */
const isOrphan = (block: Block | undefined): boolean =>
  block !== undefined && (isReference(block) || (isText(block) && !block.textSignature));

/**
 * Reasoning and the ids of the items after it are refused without each other, so they go together or not at all.
 * Media that is left over is added to `made`.
 */
function toItems({ content, api, usage }: AssistantMessage, made: Block[]): object[] {
  const said = content.slice(0, content.findLastIndex((block) => !isThinking(block)) + 1);
  const reasoning = said.filter(isThinking).map((block) => objectIn(block.thinkingSignature));
  const linked =
    reasoning.length > 0 &&
    reasoning.every((item) => item?.encrypted_content) &&
    !said.some((block, at) => isThinking(block) && isOrphan(said[at + 1]));
  // The items of the server's own tools cannot go without their ids.
  const keepsOthers = api?.includes("responses") && (linked || (reasoning.length === 0 && !usage?.reasoning));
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
    } else if (isCompaction(block)) items.push(...(windowOf(block) ?? [toCompactionItem(block)]));
    else if (isReference(block)) continue;
    else if (keepsOthers && block.type === "image_generation_call") items.push(toImageItem({ ...block }));
    else if (mediaOf(block)) made.push(block);
    else if (keepsOthers && !isPrivateBlock(block)) items.push(without({ ...block }, ["created_by"]));
  }
  return items;
}

/** The settings that come with an image are refused as input, and its status may still be `generating`. */
const toImageItem = ({ type, id, result }: JsonObject): JsonObject => ({ type, id, status: "completed", result });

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
