import {
  AIMessage,
  type AIMessageFields,
  type BaseMessage,
  HumanMessage,
  type MessageContent,
  type ToolCall,
  ToolMessage,
} from "@langchain/core/messages";
import {
  type AssistantMessage,
  type Block,
  type ModelMessage,
  type ToolCallBlock,
  type ToolResultMessage,
  toolCallsOf,
} from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import type { LooseBlock } from "../../transcript/message.js";
import { withoutPrivateFields } from "../shared/private-data.js";
import { toLangchainBlock } from "./blocks.js";
import { CALL_ITEM_IDS, CALL_SIGNATURES, extrasOf, fingerprintOf, OPAQUE_REASONING } from "./provider-fields.js";

/** A stored message as LangChain's own. Threadkeep's fields win over the provider's copies of them. */
export function toLangchainMessage(message: ModelMessage): BaseMessage {
  if (message.role === "assistant") return toAnswer(message);
  if (message.role === "toolResult") return toToolMessage(message);
  const { content } = message;
  const converted = typeof content === "string" ? content : toContent(content.map(toLangchainBlock));
  return new HumanMessage({ ...extrasOf(message), content: converted } as ConstructorParameters<
    typeof HumanMessage
  >[0]);
}

export function toToolMessage(result: ToolResultMessage): ToolMessage {
  const { id, additional_kwargs, response_metadata } = extrasOf(result);
  return new ToolMessage({
    ...{ id, additional_kwargs, response_metadata },
    name: result.toolName || undefined,
    tool_call_id: result.toolCallId,
    content: toContent(result.content.map(toLangchainBlock)),
    status: result.isError ? "error" : "success",
    artifact: result.details,
  });
}

function toAnswer(answer: AssistantMessage): AIMessage {
  const { fingerprint, hadReasoningItem, ...extras } = extrasOf(answer);
  const kwargs: JsonObject = { ...extras.additional_kwargs };
  const metadata: JsonObject = { ...extras.response_metadata };
  const content: JsonObject[] = [];
  for (const block of answer.content as LooseBlock[]) {
    const field = String(block.langchainField);
    if (OPAQUE_REASONING.includes(field)) kwargs[field] = JSON.parse(String(block.thinkingSignature));
    else if (field === "reasoning_content") kwargs.reasoning_content = block.thinking;
    else content.push(...inContent(block));
  }
  const calls = toolCallsOf(answer);
  const signatures = calls.flatMap(({ id, thoughtSignature }) => (thoughtSignature ? [[id, thoughtSignature]] : []));
  if (signatures.length > 0) kwargs[CALL_SIGNATURES] = Object.fromEntries(signatures);
  // ChatOpenAI sends this raw copy in place of the message, which would undo every change.
  if (fingerprint && fingerprint !== fingerprintOf(answer.content)) delete metadata.output;
  // The Responses API refuses item ids without the reasoning that came before them.
  if (hadReasoningItem && !kwargs.reasoning) {
    delete kwargs[CALL_ITEM_IDS];
    delete extras.id;
    for (const block of content) if (block.type === "text") delete block.id;
  }
  return new AIMessage({
    ...extras,
    content: toContent(content),
    tool_calls: calls.map(toToolCall),
    additional_kwargs: kwargs,
    response_metadata: metadata,
  } as AIMessageFields);
}

function inContent(block: LooseBlock): JsonObject[] {
  if (block.type !== "toolCall") return [toLangchainBlock(block as Block)];
  const { langchain: rest, id, name, arguments: args } = block;
  return isObject(rest) ? [{ ...rest, id, name, [rest.type === "tool_use" ? "input" : "args"]: args }] : [];
}

function toToolCall(block: ToolCallBlock): ToolCall {
  const { arguments: args, awaitingApproval: _ours, ...call } = withoutPrivateFields(block);
  return { ...call, args, type: "tool_call" } as ToolCall;
}

/** Bare text goes as a string, which every provider accepts. */
function toContent(blocks: JsonObject[]): MessageContent {
  const [first = { type: "text", text: "" }] = blocks;
  const isBareText = blocks.length <= 1 && first.type === "text" && Object.keys(first).length === 2;
  return (isBareText ? first.text : blocks) as MessageContent;
}
