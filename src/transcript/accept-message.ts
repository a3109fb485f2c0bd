import { isObject } from "../shared/json.js";
import { storableCopy } from "../shared/storable.js";
import { validate } from "../shared/validate.js";
import { refuseForeignShape } from "./foreign-shapes.js";
import {
  type AssistantMessage,
  type BashExecutionMessage,
  type Block,
  blocksOf,
  type CustomMessage,
  isText,
  isToolCall,
  type LooseBlock,
  type Message,
  promptTokens,
  type ToolResultMessage,
  type Usage,
  type UserMessage,
} from "./message.js";
import { messageSchemas } from "./message-schemas.js";
import { removeCacheMarks, toStoredBlock } from "./stored-block.js";
import { completeCost } from "./usage.js";

type WithContent<Part> =
  | BashExecutionMessage
  | (Omit<UserMessage, "content"> & { content: string | Part[] })
  | (Omit<AssistantMessage, "content" | "usage"> & { content: string | Part[]; usage?: Partial<Usage> })
  | (Omit<ToolResultMessage, "content"> & { content: string | Part[] })
  | (Omit<CustomMessage, "content"> & { content: string | Part[] });

/** A message as a host may give it: content can be plain text or blocks of any type, and usage can be partial. */
export type MessageInput = WithContent<Block | LooseBlock>;

/** A host's message whose blocks have the fields that their types require. */
export type CheckedMessage = WithContent<Block>;

/** A checked copy of a host's message, exactly as it will read back from storage. */
export function checkMessage(input: unknown): CheckedMessage {
  const message = storableCopy(input, "INVALID_MESSAGE", "message") as CheckedMessage;
  refuseForeignShape(message);
  const { message: whole, anyContent, anyBlock, completeCall, fieldsOfBlock } = messageSchemas();
  validate(whole, message, "INVALID_MESSAGE", "message");
  // An answer that was cut off may hold half a call. It is stored as it came, and never sent.
  const cutOff = message.role === "assistant" && ["aborted", "error", "length"].includes(message.stopReason ?? "");
  const blocks = message.role === "bashExecution" || typeof message.content === "string" ? [] : message.content;
  // Content is checked by hand, which is quicker. Its schemas only word the refusal.
  if (!Array.isArray(blocks)) validate(anyContent, message, "INVALID_MESSAGE", "message");
  removeCacheMarks(message);
  blocks.forEach((given, index) => {
    if (!isObject(given) || typeof given.type !== "string")
      validate(anyBlock, given, "INVALID_MESSAGE", `block at content.${index}`);
    const block = toStoredBlock(given);
    blocks[index] = block;
    const schema = isToolCall(block) && !cutOff ? completeCall : fieldsOfBlock.get(block.type);
    // `isText` holds only if the text is a string, which is all that its schema asks.
    if (schema && !isText(block)) validate(schema, block, "INVALID_MESSAGE", `${block.type} block at content.${index}`);
  });
  return message;
}

export interface Bookkeeping {
  now: number;
  model: { api?: string; provider: string; name: string };
  toolNameOf(toolCallId: string): string;
}

/** Fills in the fields that other readers of the format require. */
export function completeMessage(message: CheckedMessage, { now, model, toolNameOf }: Bookkeeping): Message {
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
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...given };
  usage.totalTokens ??= promptTokens(usage) + usage.output;
  usage.cost = completeCost(usage.cost);
  return usage;
}
