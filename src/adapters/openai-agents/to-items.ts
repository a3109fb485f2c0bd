import type { AgentInputItem } from "@openai/agents";
import {
  type AssistantMessage,
  type ModelMessage,
  type ToolCallBlock,
  type ToolResultMessage,
  textOf,
  type UserMessage,
} from "../../index.js";
import type { JsonObject } from "../../shared/json.js";
import { parseJson } from "../../shared/json.js";
import { mediaOf } from "../../transcript/media.js";
import { isCompaction, toCompactionItem } from "../openai/compaction-items.js";
import { MADE_BY_YOU, placeholderOf } from "../openai/media-parts.js";
import { toArguments } from "../shared/answer-parts.js";
import { extrasOf, OPAQUE } from "./extras.js";
import { isMadeImage, toAttachment, toPart } from "./parts.js";

/** Messages as the SDK's items. What pruning and hygiene may change is read from the message, never from its extras. */
export function toItems(messages: readonly ModelMessage[]): AgentInputItem[] {
  const results = new Map(
    messages.flatMap((message) => (message.role === "toolResult" ? [[message.toolCallId, message]] : [])),
  );
  return messages.flatMap((message) => {
    if (message.role === "assistant") return answerItems(message, results);
    return message.role === "user" ? userItem(message) : resultItem(message);
  }) as AgentInputItem[];
}

function userItem(message: UserMessage): JsonObject {
  const { role, content } = message;
  return { ...extrasOf(message).item, role, content: typeof content === "string" ? content : content.map(toPart) };
}

/** Other writers store a Responses call as `call id|item id`. */
const callIdOf = (id: string): string => id.split("|fc", 1)[0] ?? id;

function resultItem(result: ToolResultMessage): JsonObject {
  const { item, form } = extrasOf(result);
  const callId = callIdOf(result.toolCallId);
  const builtIn = builtInOutput(item?.type, result);
  if (builtIn !== undefined) return { ...item, callId, output: builtIn };
  const own = item?.type === "function_call_result";
  const parts = result.content.map(toPart);
  const isText = parts.every(({ type }) => type === "input_text");
  let output: unknown = parts;
  if (isText && (form === "string" || !own)) output = textOf(result);
  else if (isText && form === "text") output = { ...parts[0], type: "text", text: textOf(result) };
  const head = own ? item : { type: "function_call_result", name: result.toolName, status: "completed" };
  return { ...head, callId, output };
}

/** The output of a built-in tool, unless it has been pruned out of the shape that the API demands. */
function builtInOutput(type: unknown, result: ToolResultMessage): unknown {
  if (type === "apply_patch_call_output") return textOf(result);
  if (type === "shell_call_output") return parseJson(textOf(result));
  if (type !== "computer_call_result") return undefined;
  const { image, ...rest } = result.content.map(toPart)[0] ?? {};
  return image && { ...rest, type: "computer_screenshot", data: image };
}

function answerItems({ content }: AssistantMessage, results: ReadonlyMap<string, ToolResultMessage>): JsonObject[] {
  const items: JsonObject[] = [];
  let reasoned = false;
  for (const block of content) {
    const { item, part, continues, needsReasoning } = extrasOf(block);
    // The Responses API refuses an item's id without the reasoning that led to it.
    const keepsId = item !== undefined && (reasoned || !needsReasoning);
    const identified = ({ id, ...rest }: JsonObject): JsonObject =>
      keepsId && id !== undefined ? { id, ...rest } : rest;
    if (block.type === "toolCall") {
      const call = block as ToolCallBlock;
      items.push(identified(callItem(call, results.get(call.id))));
    } else if (block.type === "text" || (block.type === OPAQUE && part)) {
      const { text, textSignature: id, phase } = block as JsonObject;
      const words = block.type === "text" && { [part?.type === "refusal" ? "refusal" : "text"]: text };
      const said = { type: "output_text", ...part, ...words };
      const previous = items.at(-1);
      if (continues && previous?.role === "assistant") (previous.content as unknown[]).push(said);
      else {
        const head = item ?? {
          type: "message",
          role: "assistant",
          status: "completed",
          ...(phase !== undefined && { phase }),
        };
        items.push(identified({ ...head, id, content: [said] }));
      }
    } else if (item && (keepsId || item.type !== "hosted_tool_call")) {
      items.push(item);
      reasoned ||= block.type === "thinking";
    } else if (item && isMadeImage(item)) items.push(...toAttachment(item));
    else if (isCompaction(block)) items.push(toCompactionItem(block));
    else if (mediaOf(block)?.kind === "image") items.push({ role: "user", content: [MADE_BY_YOU, block].map(toPart) });
    else if (mediaOf(block)) {
      const said = { type: "output_text", text: placeholderOf(block) };
      items.push({ type: "message", role: "assistant", status: "completed", content: [said] });
    }
  }
  return items;
}

function callItem(call: ToolCallBlock, result: ToolResultMessage | undefined): JsonObject {
  const { item = { type: "function_call" }, source } = extrasOf(call);
  const callId = callIdOf(call.id);
  const own = item.type === "function_call";
  // A built-in tool's call can be answered only in its own shape, so with a stand-in it goes as a function's.
  if (!own && (!result || resultItem(result).type !== "function_call_result"))
    return { ...call.arguments, ...item, callId };
  const json = JSON.stringify(call.arguments);
  const asWritten = source !== undefined && JSON.stringify(toArguments(source)) === json;
  return { ...(own && item), type: "function_call", callId, name: call.name, arguments: asWritten ? source : json };
}
