import {
  AIMessage,
  type BaseMessage,
  type BaseMessageLike,
  coerceMessageLikeToMessage,
  HumanMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { type AssistantMessage, type Block, type ModelMessage, type StopReason, ThreadkeepError } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { encodeBase64 } from "../../shared/platform/bytes.js";
import type { LooseBlock } from "../../transcript/message.js";
import { newCallId } from "../shared/answer-parts.js";
import { fromLangchainBlock } from "./blocks.js";
import { CALL_SIGNATURES, type Extras, fingerprintOf, OPAQUE_REASONING } from "./provider-fields.js";
import { usageOf } from "./usage.js";
import { objectAt, objectsIn, without } from "./wire/wire.js";

const CALL_BLOCKS = ["tool_use", "tool_call"];
/** Leftovers of streaming, and copies of calls without an id, all of which `tool_calls` repeats. */
const CALL_ECHOES = ["tool_call_chunk", "input_json_delta", "functionCall"];
/** The items of a response that LangChain makes content or calls of. */
const READ_ITEMS = /^(?:message|reasoning|(?:function|custom_tool|computer|image_generation)_call)$/;
const CACHE_MARKS = ["cache_control", "prompt_cache_breakpoint"];
const CUT_SHORT = /^(?:length|max_tokens|max_output_tokens|model_length|model_context_window_exceeded)$/i;

/** A human, AI or tool message as Threadkeep stores it. */
export function fromLangchainMessage(input: BaseMessageLike): ModelMessage {
  const message = coerceMessageLikeToMessage(input);
  if (AIMessage.isInstance(message)) return fromAnswer(message);
  const langchain = extrasIn(message);
  if (ToolMessage.isInstance(message)) {
    return {
      role: "toolResult",
      toolCallId: message.tool_call_id,
      toolName: message.name,
      content: blocksIn(message).map(fromLangchainBlock),
      isError: message.status === "error",
      ...(message.artifact !== undefined && { details: plain(message.artifact) }),
      ...{ langchain },
    };
  }
  if (!HumanMessage.isInstance(message)) {
    const advice = "Give a human, AI or tool message, and pass instructions as the agent's systemPrompt.";
    throw new ThreadkeepError("INVALID_MESSAGE", `A ${message.type} message cannot be stored. ${advice}`);
  }
  const content = typeof message.content === "string" ? message.content : blocksIn(message).map(fromLangchainBlock);
  return { role: "user", content, ...{ langchain } };
}

export function fromAnswer(message: AIMessage): AssistantMessage {
  const extras = extrasIn(message);
  const { tool_calls: _rawCalls, [CALL_SIGNATURES]: signatures, ...kwargs } = extras.additional_kwargs ?? {};
  // The id is set on the message itself, so that the tool's result will carry it too.
  for (const call of message.tool_calls ?? []) call.id ||= newCallId();
  const signatureOf = new Map(Object.entries(isObject(signatures) ? signatures : {}));
  const calls = plain(message.tool_calls ?? []).map(({ type: _type, args, ...call }): LooseBlock => {
    const thoughtSignature = signatureOf.get(call.id ?? "");
    return { ...call, type: "toolCall", arguments: args, ...(thoughtSignature ? { thoughtSignature } : {}) };
  });
  const hadReasoningItem = isObject(kwargs.reasoning);
  const metadata = extras.response_metadata ?? {};
  const blocks = blocksIn(message);
  const items = objectsIn(metadata.output);
  const content = [...serverItems(items, blocks), ...takeReasoning(kwargs), ...withCallsInPlace(blocks, calls)];
  // A guardrail has rewritten the answer, and the raw copy would be sent in its place.
  if (items.length > 0 && textIn(items.flatMap((item) => objectsIn(item.content))) !== textIn(blocks))
    delete metadata.output;
  const usage = usageOf(message, content);
  const rawStopReason = stopReasonIn({ ...kwargs, ...metadata, ...objectAt(metadata.messageStop) });
  const ending: StopReason = CUT_SHORT.test(rawStopReason ?? "") ? "length" : "stop";
  const langchain: Extras = {
    ...extras,
    additional_kwargs: kwargs,
    ...(message.invalid_tool_calls?.length && {
      invalid_tool_calls: message.invalid_tool_calls.map((call) => ({ ...call })),
    }),
    ...(metadata.output !== undefined && { fingerprint: fingerprintOf(content) }),
    ...(hadReasoningItem && { hadReasoningItem }),
  };
  return {
    role: "assistant",
    content,
    // The agent runs the calls even of an answer that was cut short.
    stopReason: calls.length > 0 ? "toolUse" : ending,
    ...(rawStopReason && { rawStopReason }),
    ...(usage && { usage }),
    ...{ langchain },
  };
}

const textIn = (blocks: JsonObject[]): string =>
  blocks.map(({ type, text }) => (type === "text" || type === "output_text" ? text : "")).join("");

/** The Responses API's compactions and server tools, which LangChain keeps beside the content. */
function serverItems(items: JsonObject[], blocks: LooseBlock[]): Block[] {
  const known = new Set(blocks.map(({ id }) => id));
  return items.filter(
    (item): item is Block & JsonObject =>
      typeof item.type === "string" && !READ_ITEMS.test(item.type) && !known.has(item.id),
  );
}

/** Moves reasoning that rides beside the content into blocks, where it is counted and where providers' rules reach it. */
function takeReasoning(kwargs: JsonObject): Block[] {
  const { reasoning_content: words } = kwargs;
  const blocks: Block[] = [];
  for (const langchainField of OPAQUE_REASONING) {
    const state = kwargs[langchainField];
    if (typeof state !== "object" || !state) continue;
    blocks.push({ type: "thinking", thinking: "", thinkingSignature: JSON.stringify(state), langchainField });
    delete kwargs[langchainField];
  }
  if (typeof words === "string" && words) {
    blocks.push({ type: "thinking", thinking: words, langchainField: "reasoning_content" });
    delete kwargs.reasoning_content;
  }
  return blocks;
}

/** A call that the content repeats keeps its place there, since thinking can come between calls. */
function withCallsInPlace(blocks: LooseBlock[], calls: LooseBlock[]): Block[] {
  const left = [...calls];
  const placed = blocks.flatMap((block): Block[] => {
    if (calls.length > 0 && CALL_ECHOES.includes(block.type)) return [];
    if (!CALL_BLOCKS.includes(block.type)) return [fromLangchainBlock(block)];
    const { id, name: _name, input: _input, args: _args, ...langchain } = block;
    const at = left.findIndex((call) => call.id === id);
    // A call that is not among `tool_calls` is never run, so no provider would take it back.
    return at < 0 ? [] : left.splice(at, 1).map((call) => ({ ...call, langchain }) as Block);
  });
  return [...placed, ...(left as Block[])];
}

function stopReasonIn(fields: JsonObject): string | undefined {
  const incomplete = isObject(fields.incomplete_details) ? fields.incomplete_details.reason : undefined;
  const { finish_reason, stop_reason, finishReason, stopReason, done_reason } = fields;
  return [incomplete, stop_reason, stopReason, finish_reason, finishReason, done_reason].find(
    (reason) => typeof reason === "string",
  );
}

function blocksIn({ content }: BaseMessage): LooseBlock[] {
  if (typeof content === "string") return content ? [{ type: "text", text: content }] : [];
  // Stored marks would add up to more than an API takes.
  const blocks = (plain(content) as LooseBlock[]).filter((block) => !block.cachePoint);
  return blocks.map((block) => without(block, CACHE_MARKS) as LooseBlock);
}

function extrasIn({ id, name, additional_kwargs, response_metadata }: BaseMessage): Extras {
  return plain({ id, name, additional_kwargs, response_metadata }) as Extras;
}

/** A JSON copy. Bytes become base64, which LangChain takes in their place, and collections become lists. */
function plain<T>(value: T): T {
  const json = JSON.stringify(value, function (this: JsonObject, name: string, converted: unknown): unknown {
    const original = this[name];
    if (original instanceof Uint8Array) return encodeBase64(original);
    if (original instanceof Map || original instanceof Set) return [...original];
    return typeof original === "bigint" ? String(original) : converted;
  });
  return JSON.parse(json ?? "null");
}
