import { hashOf } from "../../shared/hash.js";
import { memoBounded } from "../../shared/memo.js";
import { blocksOf, isToolCall, type ModelMessage } from "../../transcript/message.js";
import { isCompleteCall } from "../../transcript/pairs.js";
import type { HygieneRules } from "./rules.js";
import { hasReasoning } from "./thinking.js";

export type IdIssuer = (id: string, afterReasoning: boolean) => string;

const digests = memoBounded<string>(20_000);
const digestOf = (id: string): string => hashOf(id, 9);

/** Gives calls, and the results that follow them, unique ids of the accepted form. An id depends only on those before it. */
export function withAcceptedCallIds(messages: readonly ModelMessage[], accept: IdIssuer): ModelMessage[] {
  let renamed: Array<[from: string, to: string]> = [];
  return messages.map((message) => {
    if (message.role === "user") return message;
    if (message.role === "toolResult") {
      if (renamed.length === 0) return message;
      const [pair] = renamed.splice(
        renamed.findIndex(([from]) => from === message.toolCallId),
        1,
      );
      return pair && pair[1] !== message.toolCallId ? { ...message, toolCallId: pair[1] } : message;
    }
    const afterReasoning = hasReasoning(message);
    let isAsStored = true;
    renamed = [];
    for (const block of blocksOf(message)) {
      if (!isCompleteCall(block, message)) continue;
      const id = accept(block.id, afterReasoning);
      isAsStored &&= id === block.id;
      renamed.push([block.id, id]);
    }
    if (isAsStored) {
      renamed.length = 0;
      return message;
    }
    const ids = renamed.map(([, id]) => id);
    return {
      ...message,
      content: message.content.map((block) => (isToolCall(block) ? { ...block, id: ids.shift() as string } : block)),
    };
  });
}

/** Some servers number calls afresh in each answer, and others refuse a history in which an id repeats. */
export function idIssuer({ callId, itemIdsNeedReasoning }: HygieneRules): IdIssuer {
  const used = new Set<string>();
  const repeatsOf = new Map<string, number>();
  const inForm = (id: string): string => (callId.test(id) ? id : digests(id, digestOf));
  return (stored, afterReasoning) => {
    // A Responses call is stored as `call id|item id`.
    const id = (itemIdsNeedReasoning ? stored.split("|", 1)[0] : stored) || "call";
    let candidate = inForm(id);
    while (used.has(candidate)) {
      const repeats = (repeatsOf.get(id) ?? 0) + 1;
      repeatsOf.set(id, repeats);
      candidate = inForm(`${id}_${repeats}`);
    }
    used.add(candidate);
    return candidate === id && afterReasoning && callId.test(stored) ? stored : candidate;
  };
}
