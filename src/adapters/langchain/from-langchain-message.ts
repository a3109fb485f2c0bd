import {
  AIMessage,
  type BaseMessage,
  type BaseMessageLike,
  coerceMessageLikeToMessage,
  HumanMessage,
  ToolMessage,
  type UsageMetadata,
} from "@langchain/core/messages";
import {
  type AssistantMessage,
  type Block,
  type ModelMessage,
  type OtherBlock,
  type StopReason,
  ThreadkeepError,
  type Usage,
} from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { newCallId, toUsage } from "../shared/answer-parts.js";
import { fromLangchainBlock } from "./blocks.js";
import { CALL_SIGNATURES, type Extras, fingerprintOf } from "./provider-fields.js";

const CALL_BLOCKS = ["tool_use", "tool_call"];
/** Leftovers of streaming, and copies of calls without an id, all of which `tool_calls` repeats. */
const CALL_ECHOES = ["tool_call_chunk", "input_json_delta", "functionCall"];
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
  const calls = plain(message.tool_calls ?? []).map(({ type: _type, args, ...call }): OtherBlock => {
    const thoughtSignature = signatureOf.get(call.id ?? "");
    return { ...call, type: "toolCall", arguments: args, ...(thoughtSignature ? { thoughtSignature } : {}) };
  });
  const hadReasoningItem = isObject(kwargs.reasoning);
  const content = [...takeReasoning(kwargs), ...withCallsInPlace(blocksIn(message), calls)];
  const metadata = extras.response_metadata ?? {};
  const rawStopReason = stopReasonIn({ ...kwargs, ...metadata });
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
    ...(message.usage_metadata && { usage: usageOf(message.usage_metadata) }),
    ...{ langchain },
  };
}

/** Moves reasoning that rides beside the content into blocks, where it is counted and where providers' rules reach it. */
function takeReasoning(kwargs: JsonObject): Block[] {
  const { reasoning, reasoning_content: words } = kwargs;
  const blocks: Block[] = [];
  if (isObject(reasoning)) {
    const thinkingSignature = JSON.stringify(reasoning);
    blocks.push({ type: "thinking", thinking: "", thinkingSignature, langchainField: "reasoning" });
    delete kwargs.reasoning;
  }
  if (typeof words === "string" && words) {
    blocks.push({ type: "thinking", thinking: words, langchainField: "reasoning_content" });
    delete kwargs.reasoning_content;
  }
  return blocks;
}

/** A call that the content repeats keeps its place there, since thinking can come between calls. */
function withCallsInPlace(blocks: OtherBlock[], calls: OtherBlock[]): Block[] {
  const left = [...calls];
  const placed = blocks.flatMap((block): Block[] => {
    if (calls.length > 0 && CALL_ECHOES.includes(block.type)) return [];
    if (!CALL_BLOCKS.includes(block.type)) return [fromLangchainBlock(block)];
    const { id, name: _name, input: _input, args: _args, ...langchain } = block;
    const at = left.findIndex((call) => call.id === id);
    // A call that is not among `tool_calls` is never run, so no provider would take it back.
    return at < 0 ? [] : left.splice(at, 1).map((call) => ({ ...call, langchain }));
  });
  return [...placed, ...left];
}

function stopReasonIn(fields: JsonObject): string | undefined {
  const incomplete = isObject(fields.incomplete_details) ? fields.incomplete_details.reason : undefined;
  const { finish_reason, stop_reason, finishReason, stopReason, done_reason } = fields;
  return [incomplete, finish_reason, stop_reason, finishReason, stopReason, done_reason].find(
    (reason) => typeof reason === "string",
  );
}

function usageOf(usage: UsageMetadata): Usage {
  return toUsage(usage.input_tokens, usage.output_tokens, {
    cached_tokens: usage.input_token_details?.cache_read,
    cache_write_tokens: usage.input_token_details?.cache_creation,
    reasoning_tokens: usage.output_token_details?.reasoning,
  });
}

function blocksIn({ content }: BaseMessage): OtherBlock[] {
  if (typeof content !== "string") return plain(content) as OtherBlock[];
  return content ? [{ type: "text", text: content }] : [];
}

function extrasIn({ id, name, additional_kwargs, response_metadata }: BaseMessage): Extras {
  return plain({ id, name, additional_kwargs, response_metadata }) as Extras;
}

/** A JSON copy. Bytes become base64, which LangChain takes in their place, and collections become lists. */
function plain<T>(value: T): T {
  const json = JSON.stringify(value, function (this: JsonObject, name: string, converted: unknown): unknown {
    const original = this[name];
    if (original instanceof Uint8Array) return Buffer.from(original).toString("base64");
    if (original instanceof Map || original instanceof Set) return [...original];
    return typeof original === "bigint" ? String(original) : converted;
  });
  return JSON.parse(json ?? "null");
}
