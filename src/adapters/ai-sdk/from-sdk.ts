import type { ToolResultPart, UserModelMessage } from "ai";
import type { AssistantMessage, Block, StopReason, ToolResultMessage, UserMessage } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { toArguments } from "../shared/answer-parts.js";
import { withoutMarks } from "./cache.js";
import { contextManagementIn, toCompactionBlock } from "./compactions.js";
import { toFileBlock } from "./files.js";
import { toModelPart } from "./given-parts.js";
import { awaitingProviderCall } from "./provider-approvals.js";
import { withReasoningDetails } from "./reasoning.js";
import type { Content, Reply } from "./sdk-types.js";
import { liftSignature } from "./signatures.js";
import { toUsage } from "./usage.js";

const CUT_SHORT: Record<string, StopReason> = { length: "length", error: "error", "content-filter": "error" };

/** Nothing is downloaded: a URL is stored as a URL. */
export function toUserMessage(given: UserModelMessage): UserMessage {
  const message = withoutMarks(given);
  if (typeof message.content === "string") return message as UserMessage;
  const parts = message.content.filter((part) => part.type !== "text" || part.text !== "");
  return { ...message, content: parts.map(toModelPart).map(toInputBlock) };
}

function toInputBlock(part: { type: string }): Block {
  return withoutMarks(part.type === "file" ? toFileBlock(part as Parameters<typeof toFileBlock>[0]) : (part as Block));
}

export function toResultMessage({ type: _, output: given, ...call }: ToolResultPart): ToolResultMessage {
  const output = withoutMarks(given);
  const message = {
    ...withoutMarks(call),
    role: "toolResult" as const,
    isError: output.type.startsWith("error") || output.type === "execution-denied",
    outputType: output.type,
  };
  if (output.type === "content") return { ...message, content: output.value.map(toModelPart).map(toInputBlock) };
  const text =
    output.type === "execution-denied"
      ? (output.reason ?? "The call was denied.")
      : output.type.endsWith("json")
        ? JSON.stringify(output.value)
        : (output.value as string);
  return { ...message, content: [{ type: "text", text, providerOptions: output.providerOptions }] };
}

export function toAnswer(reply: Reply): AssistantMessage {
  const { content, finishReason, usage, response, providerMetadata, cacheLife } = reply;
  const cutShort = CUT_SHORT[finishReason?.unified ?? "error"];
  const blocks = content.flatMap((part) => toBlocks(part, content, cutShort !== undefined));
  return {
    role: "assistant",
    content: withReasoningDetails(blocks, providerMetadata),
    stopReason: cutShort ?? (blocks.some(({ type }) => type === "toolCall") ? "toolUse" : "stop"),
    ...(finishReason?.raw && { rawStopReason: finishReason.raw }),
    ...(usage && { usage: toUsage(usage, reply) }),
    ...(cacheLife !== undefined && { cacheLife }),
    ...contextManagementIn(providerMetadata),
    ...(response?.id && { responseId: response.id }),
  };
}

function toBlocks({ providerMetadata: providerOptions, ...part }: Content, all: Content[], cutShort: boolean): Block[] {
  switch (part.type) {
    case "text":
      return [
        toCompactionBlock(part.text, providerOptions) ?? {
          type: "text",
          text: part.text,
          ...liftSignature("textSignature", providerOptions),
        },
      ];
    case "reasoning": {
      const signed = liftSignature("thinkingSignature", providerOptions);
      const redacted = signed.signatureAt?.[1].startsWith("redacted");
      return [{ type: "thinking", thinking: part.text, ...signed, ...(redacted && { redacted }) }];
    }
    case "file":
    case "reasoning-file":
      return [toFileBlock({ ...part, providerOptions })];
    case "tool-call": {
      const { toolCallId, toolName, providerExecuted } = part;
      const input = toArguments(part.input, cutShort);
      const request = all.find((other) => other.type === "tool-approval-request" && other.toolCallId === toolCallId);
      if (request?.type === "tool-approval-request") {
        const call = { type: "toolCall" as const, id: toolCallId, name: toolName, arguments: input, providerOptions };
        return [{ ...call, ...awaitingProviderCall(request) }];
      }
      // The provider answers its own calls, so they must not look like calls that wait for a result.
      if (providerExecuted)
        return [{ type: "tool-call", toolCallId, toolName, input, providerExecuted, providerOptions }];
      const signed = liftSignature("thoughtSignature", providerOptions);
      return [{ type: "toolCall", id: toolCallId, name: toolName, arguments: input, ...signed }];
    }
    case "tool-result": {
      const { toolCallId, toolName, result: value } = part;
      const type = part.isError ? "error-json" : typeof value === "string" ? "text" : "json";
      const output = { type, value };
      const result = { type: "tool-result" as const, toolCallId, toolName, output, providerOptions };
      if (part.preliminary) return [];
      // OpenAI's image generation. As a result, the image would be counted as text and never be sent again.
      const data = toolCallId.startsWith("ig_") && isObject(value) ? value.result : undefined;
      if (typeof data !== "string" || data === "") return [result];
      const mimeType = data.startsWith("/9j/") ? "image/jpeg" : data.startsWith("UklGR") ? "image/webp" : "image/png";
      return [
        { ...result, output: { type, value: {} } },
        { type: "image", data, mimeType },
      ];
    }
    case "custom":
      return [{ ...part, providerOptions }];
    default:
      // Sources and approval requests, which the SDK does not send back to a model either.
      return [];
  }
}
