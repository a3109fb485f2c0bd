import * as z from "zod";
import { storableCopy } from "../shared/storable.js";
import { validate } from "../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isToolCall,
  type Message,
  promptTokens,
  type ToolResultMessage,
  type Usage,
} from "./message.js";

/** A message as a host may give it: content can be plain text, and usage can be partial. */
export type MessageInput =
  | Message
  | (Omit<AssistantMessage, "content" | "usage"> & { content: string | Block[]; usage?: Partial<Usage> })
  | (Omit<ToolResultMessage, "content"> & { content: string });

const FIELDS_OF_BLOCK: ReadonlyMap<string, z.ZodType> = new Map<string, z.ZodType>([
  ["text", z.object({ text: z.string() })],
  ["image", z.object({ data: z.string(), mimeType: z.string() })],
  ["thinking", z.object({ thinking: z.string() })],
]);
const completeCall = z.object({
  id: z.string(),
  name: z.string().min(1),
  arguments: z.record(z.string(), z.unknown()),
});

// Not `z.preprocess`: a transform keeps what it was given alive until V8's next full collection.
const content = z.union([z.string(), z.array(z.unknown())], { error: "expected a string or an array of blocks" });
const anyBlock = z.object({ type: z.string() });
const tokens = z.number().nonnegative().optional();
const timestamp = z.number().optional();
const name = z.string().optional();
const flag = z.boolean().optional();

const messageSchema = z.discriminatedUnion(
  "role",
  [
    z.object({ role: z.literal("user"), content, timestamp }),
    z.object({
      role: z.literal("assistant"),
      content,
      timestamp,
      api: name,
      provider: name,
      model: name,
      stopReason: z.enum(["stop", "length", "toolUse", "error", "aborted", "deferred"]).optional(),
      usage: z.object({ input: tokens, output: tokens, cacheRead: tokens, cacheWrite: tokens }).optional(),
    }),
    z.object({
      role: z.literal("toolResult"),
      content,
      timestamp,
      toolCallId: z.string(),
      toolName: name,
      isError: flag,
    }),
    z.object({ role: z.literal("custom"), content, timestamp, customType: z.string(), display: flag }),
    z.object({
      role: z.literal("bashExecution"),
      timestamp,
      command: z.string(),
      output: z.string(),
      cancelled: flag,
      truncated: flag,
    }),
  ],
  { error: "expected a message whose role is user, assistant, toolResult, custom or bashExecution" },
);

/** A checked copy of a host's message, exactly as it will read back from storage. */
export function checkMessage(input: unknown): MessageInput {
  const message = storableCopy(input, "INVALID_MESSAGE", "message") as MessageInput;
  validate(messageSchema, message, "INVALID_MESSAGE", "message");
  // An answer that was cut off may hold half a call. It is stored as it came, and never sent.
  const cutOff = message.role === "assistant" && ["aborted", "error", "length"].includes(message.stopReason ?? "");
  const blocks = message.role === "bashExecution" || typeof message.content === "string" ? [] : message.content;
  blocks.forEach((block, index) => {
    validate(anyBlock, block, "INVALID_MESSAGE", `block at content.${index}`);
    const schema = isToolCall(block) && !cutOff ? completeCall : FIELDS_OF_BLOCK.get(block.type);
    if (schema) validate(schema, block, "INVALID_MESSAGE", `${block.type} block at content.${index}`);
  });
  return message;
}

export interface Bookkeeping {
  now: number;
  model: { api?: string; provider: string; name: string };
  toolNameOf(toolCallId: string): string;
}

/** Fills in the fields that other readers of the format require. */
export function completeMessage(message: MessageInput, { now, model, toolNameOf }: Bookkeeping): Message {
  const timestamp = message.timestamp ?? now;
  switch (message.role) {
    case "assistant": {
      const blocks = blocksOf(message);
      return {
        api: model.api ?? "unknown",
        provider: model.provider,
        model: model.name,
        stopReason: blocks.some(isToolCall) ? "toolUse" : "stop",
        ...message,
        content: blocks,
        usage: completeUsage(message.usage),
        timestamp,
      };
    }
    case "toolResult": {
      const toolName = message.toolName ?? toolNameOf(message.toolCallId);
      return { isError: false, ...message, toolName, content: blocksOf(message), timestamp };
    }
    case "custom":
      return { display: false, ...message, timestamp };
    case "bashExecution":
      return { cancelled: false, truncated: false, ...message, timestamp };
    case "user":
      return { ...message, timestamp };
  }
}

function completeUsage(given: Partial<Usage> | undefined): Usage {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...none, ...given };
  return {
    ...usage,
    totalTokens: usage.totalTokens ?? promptTokens(usage) + usage.output,
    cost: { ...none, total: 0, ...usage.cost },
  };
}
