import type { JSONValue, ModelMessage as SdkMessage, ToolApprovalResponse, ToolResultPart } from "ai";
import {
  type AssistantMessage,
  type Block,
  type ModelMessage,
  type TextBlock,
  type ThinkingBlock,
  type ToolCallBlock,
  type ToolResultMessage,
  textOf,
  toolCallsOf,
} from "../../index.js";
import { parseJson } from "../../shared/json.js";
import { unsendable } from "../shared/request-parts.js";
import { withoutMarks } from "./cache.js";
import { toCompactionPart } from "./compactions.js";
import { toFilePart } from "./files.js";
import { providerApprovalOf, toApprovalResponse } from "./provider-approvals.js";
import { type Metadata, type SignatureField, withoutItemIds, withSignature } from "./signatures.js";

/** The fields that this adapter adds to stored messages. */
interface Extras extends Metadata {
  outputType?: string;
  /** On a user message in older transcripts. */
  approvals?: ToolApprovalResponse[];
}

export function toSdkMessages(messages: readonly ModelMessage[]): SdkMessage[] {
  let calls: ToolCallBlock[] = [];
  return messages.flatMap((message): SdkMessage[] => {
    if (message.role === "assistant") calls = toolCallsOf(message);
    if (message.role !== "toolResult") return convert(message);
    const call = calls.find(({ id }) => id === message.toolCallId);
    const approval = call && providerApprovalOf(call);
    return approval ? [{ role: "tool", content: [toApprovalResponse(message, approval)] }] : convert(message);
  });
}

function convert(message: ModelMessage): SdkMessage[] {
  const { providerOptions, approvals = [] } = withoutMarks(message) as Extras;
  if (message.role === "toolResult") {
    const { toolCallId, toolName = "unknown" } = message;
    const output = toOutput(message);
    return [{ role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output, providerOptions }] }];
  }
  if (message.role === "assistant") {
    return [{ role: "assistant", content: message.content.map((block) => toAnswerPart(block, message)) } as SdkMessage];
  }
  const content = typeof message.content === "string" ? message.content : message.content.map(toPart);
  const user = { role: "user", content, providerOptions } as SdkMessage;
  const forProvider = approvals.filter(({ providerExecuted }) => providerExecuted);
  return forProvider.length > 0 ? [{ role: "tool", content: forProvider }, user] : [user];
}

function toPart(stored: Block): object {
  // Older transcripts have the marks that a host set.
  const block = withoutMarks(stored);
  if (block.type === "text") {
    const { text, textSignature } = block as TextBlock;
    return { type: "text", text, providerOptions: withSignature(block, textSignature) };
  }
  return toFilePart(block) ?? { type: "text", text: unsendable(block) };
}

function toAnswerPart(block: Block, { content, api, provider }: AssistantMessage): object {
  switch (block.type) {
    case "thinking": {
      const { thinking: text, thinkingSignature, redacted } = block as ThinkingBlock;
      const isAnthropic = `${api} ${provider}`.includes("anthropic");
      const usual: SignatureField | undefined = isAnthropic
        ? ["anthropic", redacted ? "redactedData" : "signature"]
        : undefined;
      return { type: "reasoning", text, providerOptions: withSignature(block, thinkingSignature, usual) };
    }
    case "toolCall": {
      const { id, name, arguments: input, thoughtSignature } = block as ToolCallBlock;
      const signed = withSignature(block, thoughtSignature, ["google", "thoughtSignature"]);
      // The Responses API refuses a call's item id without the reasoning that came before it.
      const providerOptions = content.some(({ type }) => type === "thinking") ? signed : withoutItemIds(signed);
      const part = { type: "tool-call", toolCallId: id, toolName: name, input, providerOptions };
      const approval = providerApprovalOf(block);
      return approval ? { ...part, toolCallId: approval.toolCallId, providerExecuted: true } : part;
    }
    case "redacted_thinking":
      return {
        type: "reasoning",
        text: "",
        providerOptions: { anthropic: { redactedData: Reflect.get(block, "data") } },
      };
    case "compaction":
      return toCompactionPart(block);
    case "tool-call":
    case "tool-result":
    case "custom":
      return block;
    default:
      return toPart(block);
  }
}

function toOutput(result: ToolResultMessage): ToolResultPart["output"] {
  const { content, isError, outputType } = result as ToolResultMessage & Extras;
  if (outputType === "content" || content.some(({ type }) => type !== "text")) {
    const value = content.map((block) => (block.type === "custom" ? block : toPart(block)));
    return { type: "content", value } as ToolResultPart["output"];
  }
  const text = textOf(result);
  const { providerOptions } = withoutMarks(content[0] ?? {}) as Metadata;
  if (outputType === "execution-denied") return { type: outputType, reason: text, providerOptions };
  if (outputType === "json" || outputType === "error-json") {
    // Once shortened or pruned, it is only text.
    const value = parseJson(text) as JSONValue | undefined;
    if (value !== undefined) return { type: outputType, value, providerOptions };
  }
  return { type: isError ? "error-text" : "text", value: text, providerOptions };
}
