import { type ModelSpec, splitModelId } from "../../budget/model.js";
import type { View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { completeMessage, type MessageInput } from "../../transcript/accept-message.js";
import type { Draft, MessageEntry } from "../../transcript/entry.js";
import { toolCallsOf } from "../../transcript/message.js";
import type { Runtime } from "./runtime.js";

/** Entries for checked messages, with their bookkeeping filled in. */
export function messageDrafts(
  runtime: Runtime,
  conversation: Conversation,
  messages: readonly MessageInput[],
  model: ModelSpec = conversation.lastModel ?? runtime.models.main,
): Array<Draft<MessageEntry>> {
  const namesInBatch = new Map<string, string>();
  const toolNameOf = (id: string): string => {
    const name = namesInBatch.get(id) ?? storedToolName(conversation.view, id);
    if (name === undefined)
      runtime.logger.warn?.(`No tool call in ${conversation.key} has the id ${JSON.stringify(id)}.`);
    return name ?? "unknown";
  };
  const bookkeeping = { now: runtime.now(), model: { ...splitModelId(model.id), api: model.api }, toolNameOf };
  return messages.map((message) => {
    if (message.role === "assistant") for (const { id, name } of toolCallsOf(message)) namesInBatch.set(id, name);
    return { type: "message", message: completeMessage(message, bookkeeping) };
  });
}

function storedToolName({ pairs }: View, id: string): string | undefined {
  return pairs.findLast(({ call }) => call.id === id)?.call.name;
}
