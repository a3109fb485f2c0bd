import { type ModelSpec, splitModelId } from "../../budget/model.js";
import type { Conversation } from "../../conversation/conversation.js";
import { memoByIdentity } from "../../shared/memo.js";
import { type CheckedMessage, completeMessage } from "../../transcript/accept-message.js";
import type { Draft, Entry, MessageEntry } from "../../transcript/entry.js";
import { toolCallsOf } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { completeCallsOf } from "../../transcript/pairs.js";
import type { Runtime } from "./runtime.js";

/** Entries for checked messages, with their bookkeeping filled in. */
export function messageDrafts(
  runtime: Runtime,
  conversation: Conversation,
  messages: readonly CheckedMessage[],
  model: ModelSpec = conversation.lastModel ?? runtime.models.main,
): Array<Draft<MessageEntry>> {
  const namesInBatch = new Map<string, string>();
  const toolNameOf = (id: string): string => {
    const name = namesInBatch.get(id) ?? storedToolName(conversation, id);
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

const toolNamesIn = memoByIdentity((entry: Entry): ReadonlyMap<string, string> => {
  const message = modelMessageOf(entry);
  return new Map(message?.role === "assistant" ? completeCallsOf(message).map(({ id, name }) => [id, name]) : []);
});

const isResult = (entry: Entry): boolean => entry.type === "message" && entry.message?.role === "toolResult";

/** A result mostly follows its call, and then needs no view, which would pair the whole round again for each one. */
function storedToolName(conversation: Conversation, id: string): string | undefined {
  const latest = conversation.usableLog?.branch.findLast((entry) => !isResult(entry));
  return (
    (latest && toolNamesIn(latest).get(id)) ?? conversation.view.pairs.findLast(({ call }) => call.id === id)?.call.name
  );
}
