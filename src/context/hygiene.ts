import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import {
  type Block,
  blocksOf,
  isText,
  isToolCall,
  type ModelMessage,
  type ToolCallBlock,
  type ToolResultMessage,
  type UserMessage,
} from "../transcript/message.js";
import { completeCallsOf, pairCalls } from "../transcript/pairs.js";

const INTERRUPTED = "The tool was interrupted before it returned. Its outcome is unknown.";
const NO_OUTPUT: Block = { type: "text", text: "(no output)" };
const GO_ON: UserMessage = { role: "user", content: [{ type: "text", text: "(continue)" }] };

/** A history that providers accept. A longer history gives a longer result with the same beginning. */
export function makeValid(messages: readonly ModelMessage[]): ModelMessage[] {
  const cleaned = messages.map(cleanMessage);
  const valid: ModelMessage[] = [];
  for (const message of withUniqueCallIds(withResultsAfterCalls(cleaned))) {
    if (message.content.length === 0) continue;
    if (message.role === "assistant" && (valid.at(-1)?.role ?? "assistant") === "assistant") valid.push(GO_ON);
    valid.push(message);
  }
  return valid;
}

/** A valid history that also leaves the model something to answer. */
export function makeAnswerable(valid: ModelMessage[]): ModelMessage[] {
  const last = valid.at(-1);
  return last && (last.role !== "assistant" || last.content.some(isToolCall)) ? valid : [...valid, GO_ON];
}

/** Drops blank text and half-written calls, and repairs lone surrogates. */
const cleanMessage = memoByIdentity((original: ModelMessage): ModelMessage => {
  const message = wellFormed(original);
  const calls: Block[] = message.role === "assistant" ? completeCallsOf(message) : [];
  const blocks = blocksOf(message);
  const content = blocks.filter((block) =>
    isText(block) ? /\S/.test(block.text) : !isToolCall(block) || calls.includes(block),
  );
  if (message.role === "toolResult" && content.length === 0) return { ...message, content: [NO_OUTPUT] };
  return content.length === blocks.length ? message : { ...message, content };
});

/** The same value if all its text is well formed, or else a repaired copy. */
export function wellFormed<T>(value: T): T {
  return isWellFormed(value) ? value : (repaired(value) as T);
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value !== "object" || value === null) return true;
  return Object.entries(value).every(([name, inner]) => name.isWellFormed() && isWellFormed(inner));
}

function repaired(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (Array.isArray(value)) return value.map(repaired);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name.toWellFormed(), repaired(inner)]));
}

/** Each call is followed directly by its result or a stand-in. Results without a call are left out. */
function withResultsAfterCalls(messages: readonly ModelMessage[]): ModelMessage[] {
  const pairs = pairCalls(messages);
  const lastSpoken = messages.findLastIndex(({ role }) => role !== "toolResult");
  const paired: ModelMessage[] = [];
  let next = 0;
  messages.forEach((message, index) => {
    if (message.role !== "toolResult") paired.push(message);
    for (let pair = pairs[next]; pair?.callAt === index; pair = pairs[++next]) {
      const result = pair.resultAt === undefined ? undefined : messages[pair.resultAt];
      if (result) paired.push(result);
      else if (!pair.call.awaitingApproval || index < lastSpoken) paired.push(standIn(pair.call, message.timestamp));
    }
  });
  return paired;
}

function standIn({ id, name }: ToolCallBlock, timestamp: number | undefined): ToolResultMessage {
  const content: Block[] = [{ type: "text", text: INTERRUPTED }];
  return { role: "toolResult", toolCallId: id, toolName: name, content, isError: true, timestamp };
}

/** Some servers number calls afresh in each answer, and others refuse a history in which an id repeats. */
function withUniqueCallIds(messages: readonly ModelMessage[]): ModelMessage[] {
  const used = new Map<string, number>();
  const unique = (id: string): string => {
    let candidate = id || "call";
    while (used.has(candidate)) {
      const repeats = (used.get(id) ?? 0) + 1;
      used.set(id, repeats);
      candidate = `${id}_${repeats}`;
    }
    used.set(candidate, 0);
    return candidate;
  };
  let renamed: Array<[from: string, to: string]> = [];
  return messages.map((message) => {
    if (message.role === "user") return message;
    if (message.role === "toolResult") {
      const [pair] = renamed.splice(
        renamed.findIndex(([from]) => from === message.toolCallId),
        1,
      );
      return pair && pair[1] !== message.toolCallId ? { ...message, toolCallId: pair[1] } : message;
    }
    renamed = completeCallsOf(message).map(({ id }) => [id, unique(id)]);
    if (renamed.every(([from, to]) => from === to)) return message;
    const ids = renamed.map(([, to]) => to);
    return {
      ...message,
      content: message.content.map((block) => (isToolCall(block) ? { ...block, id: ids.shift() } : block)),
    };
  });
}
