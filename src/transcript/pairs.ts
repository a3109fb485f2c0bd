import { isObject } from "../shared/json.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isToolCall,
  type ModelMessage,
  type ToolCallBlock,
  toolCallsOf,
  wasInterrupted,
} from "./message.js";

/** Whether a block is a call that can have a result: not one of an answer that was cut off, nor a half-written one. */
export function isCompleteCall(block: Block, holder: ModelMessage): block is ToolCallBlock {
  if (!isToolCall(block) || holder.role !== "assistant" || wasInterrupted(holder)) return false;
  const { id, name, arguments: args } = block;
  return typeof id === "string" && typeof name === "string" && name !== "" && isObject(args);
}

export function completeCallsOf(message: AssistantMessage): ToolCallBlock[] {
  return blocksOf(message).filter((block) => isCompleteCall(block, message));
}

export interface Pair {
  call: ToolCallBlock;
  /** The index of the message that holds the call. */
  callAt: number;
  resultAt?: number;
}

/** Every complete call, in order, with its result. An id that is used again names the newest message that has it. */
export function pairCalls(messages: readonly ModelMessage[]): Pair[] {
  const pairs: Pair[] = [];
  // Results mostly follow their calls in order. Only the calls that this passes over are looked up by id.
  const waiting = new Map<string, Pair[]>();
  let next = 0;
  const passOver = (): void => {
    for (let pair = pairs[next]; pair; pair = pairs[++next]) {
      const sameId = waiting.get(pair.call.id);
      if (sameId) sameId.push(pair);
      else waiting.set(pair.call.id, [pair]);
    }
  };
  messages.forEach((message, index) => {
    if (message.role === "toolResult") {
      const isInOrder = next < pairs.length && pairs[next]?.call.id === message.toolCallId;
      if (!isInOrder) passOver();
      const pair = isInOrder ? pairs[next++] : waiting.get(message.toolCallId)?.shift();
      if (pair) pair.resultAt = index;
    } else if (message.role === "assistant") {
      if (next < pairs.length) passOver();
      if (wasInterrupted(message)) for (const { id } of toolCallsOf(message)) waiting.delete(id);
      for (const call of blocksOf(message)) {
        if (!isCompleteCall(call, message)) continue;
        if (waiting.size > 0) waiting.delete(call.id);
        pairs.push({ call, callAt: index, resultAt: undefined });
      }
    }
  });
  return pairs;
}

/** Whether a result has no call among these messages. It may belong to one that came before them. */
export function hasStrayResult(
  messages: readonly ModelMessage[],
  pairs: readonly Pair[] = pairCalls(messages),
): boolean {
  let strays = 0;
  for (const { role } of messages) if (role === "toolResult") strays += 1;
  for (const { resultAt } of pairs) if (resultAt !== undefined) strays -= 1;
  return strays > 0;
}

/** For each index up to the length, whether a boundary before that message leaves every call with its result. */
export function pairSafeBoundaries(messages: readonly ModelMessage[]): boolean[] {
  const spans = pairCalls(messages).map(({ callAt, resultAt = callAt }) => [callAt, resultAt] as const);
  return boundariesOutside(spans, messages.length);
}

/** For each index up to `length`, whether a boundary before it falls inside none of the inclusive spans. */
export function boundariesOutside(spans: Iterable<readonly [number, number]>, length: number): boolean[] {
  const reach: number[] = new Array(length + 1).fill(-1);
  for (const [first, last] of spans) reach[first] = Math.max(reach[first] ?? -1, last);
  let furthest = -1;
  return reach.map((last, index) => {
    const safe = furthest < index;
    furthest = Math.max(furthest, last);
    return safe;
  });
}
