import { hashOf } from "../../shared/hash.js";
import { memoBounded } from "../../shared/memo.js";
import { type AssistantMessage, blocksOf, isToolCall, type ModelMessage } from "../../transcript/message.js";
import type { HygieneRules } from "./rules.js";
import { hasReasoning } from "./thinking.js";

const digests = memoBounded<string>(20_000);
const digestOf = (id: string): string => hashOf(id, 9);

/**
 * Gives calls, and the results that follow them, unique ids of the accepted form. An id depends only on those before it.
 * Some servers number calls afresh in each answer, and others refuse a history in which an id repeats.
 */
export class CallIds {
  private readonly used = new Set<string>();
  private readonly repeatsOf = new Map<string, number>();
  /** The last answer's calls whose results are to come, if any of them was given another id. */
  private renamed: Array<[from: string, to: string]> | undefined;

  constructor(private readonly rules: HygieneRules) {}

  /** Call it with each message in turn, once half-written calls are gone. */
  acceptedIn(message: ModelMessage): ModelMessage {
    if (message.role === "assistant") return this.inAnswer(message);
    const { renamed } = this;
    if (message.role === "user" || !renamed) return message;
    const [pair] = renamed.splice(
      renamed.findIndex(([from]) => from === message.toolCallId),
      1,
    );
    return pair && pair[1] !== message.toolCallId ? { ...message, toolCallId: pair[1] } : message;
  }

  private inAnswer(answer: AssistantMessage): AssistantMessage {
    const blocks = blocksOf(answer);
    let content = blocks;
    blocks.forEach((block, at) => {
      if (!isToolCall(block)) return;
      const id = this.issue(block.id, answer);
      if (id === block.id) return;
      if (content === blocks) content = [...blocks];
      content[at] = { ...block, id };
    });
    this.renamed = undefined;
    if (content === blocks) return answer;
    const given = content.filter(isToolCall);
    this.renamed = blocks.filter(isToolCall).map(({ id }, at) => [id, given[at]?.id ?? id]);
    return { ...answer, content };
  }

  private issue(stored: string, answer: AssistantMessage): string {
    const { used, repeatsOf, rules } = this;
    // A Responses call is stored as `call id|item id`.
    const id = (rules.itemIdsNeedReasoning ? stored.split("|", 1)[0] : stored) || "call";
    let candidate = this.inForm(id);
    while (used.has(candidate)) {
      const repeats = (repeatsOf.get(id) ?? 0) + 1;
      repeatsOf.set(id, repeats);
      candidate = this.inForm(`${id}_${repeats}`);
    }
    used.add(candidate);
    const keepsItemId = candidate === id && id !== stored && hasReasoning(answer) && rules.callId.test(stored);
    return keepsItemId ? stored : candidate;
  }

  private inForm(id: string): string {
    return this.rules.callId.test(id) ? id : digests(id, digestOf);
  }
}
