import { type DynamicToolUIPart, isToolUIPart, type ToolUIPart, type UIMessage } from "ai";
import { type Block, type Message, type ToolResultMessage, textOf } from "../../../index.js";
import { isObject, type JsonObject, parseJson } from "../../../shared/json.js";
import { encodeBase64 } from "../../../shared/platform/bytes.js";
import { blocksOf } from "../../../transcript/message.js";
import { toFilePart } from "../files.js";
import { providerApprovalOf } from "../provider-approvals.js";

export type Part = UIMessage["parts"][number];
export type ToolPart = ToolUIPart | DynamicToolUIPart;

/** All that a client is told of a failure, since an error's own text may hold paths, queries or keys. */
export const ERROR_TEXT = "An error occurred.";

export const toolPartsOf = (parts: readonly Part[]): ToolPart[] => parts.filter(isToolUIPart);
export const hasOutcome = ({ state }: ToolPart): boolean => state.startsWith("output-");

/** What a UI can show of stored messages, from them alone. A result goes into the part of its call. */
export function partsOf(messages: readonly Message[]): Part[] {
  const parts: JsonObject[] = [];
  const calls = new Map<unknown, JsonObject>();
  for (const message of messages) {
    if (message.role === "bashExecution") continue;
    if (message.role === "toolResult") {
      const call = calls.get(message.toolCallId);
      if (call) Object.assign(call, outcomeOf(message));
      continue;
    }
    if (message.role === "assistant") parts.push({ type: "step-start" });
    for (const block of blocksOf(message) as Array<Block & JsonObject>) {
      if (block.type === "tool-result") Object.assign(calls.get(block.toolCallId) ?? {}, providerOutcomeOf(block));
      const part = partOf(block, message.role === "assistant" ? { state: "done" } : {});
      if (part) parts.push(part);
      if (part?.toolCallId) calls.set(part.toolCallId, part);
    }
  }
  return parts as Part[];
}

function partOf(block: Block & JsonObject, state: object): JsonObject | undefined {
  const call = (name: unknown, toolCallId: unknown, input: unknown, byProvider: boolean): JsonObject => ({
    type: `tool-${name}`,
    toolCallId,
    state: "input-available",
    input,
    ...(byProvider && { providerExecuted: true }),
  });
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text, ...state };
    case "thinking":
      return { type: "reasoning", text: block.thinking, ...state };
    case "toolCall":
      return call(block.name, block.id, block.arguments, providerApprovalOf(block) !== undefined);
    case "tool-call":
      return call(block.toolName, block.toolCallId, block.input, true);
    default:
      return filePartOf(block);
  }
}

function filePartOf(block: Block): JsonObject | undefined {
  const file = toFilePart(block);
  if (!file) return undefined;
  const { type, mediaType, data: source } = file;
  const inline = (data: string | Uint8Array): string =>
    `data:${mediaType};base64,${typeof data === "string" ? data : encodeBase64(data)}`;
  const filename = "filename" in file && file.filename !== undefined && { filename: file.filename };
  const part = { type, mediaType, ...filename };
  if (source.type === "url") return { ...part, url: source.url.href };
  if (source.type === "data") return { ...part, url: inline(source.data) };
  return source.type === "text" ? { ...part, url: inline(new TextEncoder().encode(source.text)) } : undefined;
}

function outcomeOf(result: ToolResultMessage): JsonObject {
  const type: unknown = Reflect.get(result, "outputType");
  if (type === "execution-denied")
    return { state: "output-denied", approval: { id: result.toolCallId, approved: false } };
  if (result.isError) return { state: "output-error", errorText: ERROR_TEXT };
  const text = textOf(result);
  const value = type === "json" ? parseJson(text) : undefined;
  return { state: "output-available", output: value === undefined ? text : value };
}

function providerOutcomeOf({ output }: JsonObject): JsonObject {
  return isObject(output) && !String(output.type).startsWith("error")
    ? { state: "output-available", output: output.value }
    : { state: "output-error", errorText: ERROR_TEXT };
}
