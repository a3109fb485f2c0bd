import type { Frame } from "../budget/sizer.js";
import type { Tool } from "../transcript/llm.js";
import { isFinalAnswer, type ModelMessage } from "../transcript/message.js";
import { completeCallsOf } from "../transcript/pairs.js";
import { ValidHistory } from "./hygiene/make-valid.js";
import type { HygieneRules } from "./hygiene/rules.js";
import { hasReasoning, isOwnAnswer, withAcceptedThinking } from "./hygiene/thinking.js";
import type { Item, View } from "./view.js";

const NO_TOOL: Tool = {
  name: "no_tool",
  description: "No tools are available now. Do not call this one.",
  parameters: { type: "object", properties: {} },
};

/** The frame, with a stand-in tool where an API refuses a history of calls without any. */
export function withNeededTools(frame: Frame, { pairs }: View, { needsTools }: HygieneRules): Frame {
  return needsTools && pairs.length > 0 && !frame.tools?.length ? { ...frame, tools: [NO_TOOL] } : frame;
}

/** A view as it goes to one model. It follows from the transcript alone, so a restart changes nothing. */
export class Outgoing {
  /** An answer to a request that ended before this index of the branch has lost its thinking. */
  readonly staleBefore: number;

  /** Without `frameHash`, the system prompt and tools are taken to be those of the last request. */
  constructor(
    private readonly view: View,
    private readonly rules: HygieneRules,
    frameHash?: string,
  ) {
    this.staleBefore = rules.thinkingBindsPrefix ? lastChangeOfPrefix(view, frameHash) : -1;
  }

  /** An item with only the thinking that this model accepts. */
  messageOf({ entry, follows, message, stored }: Item): ModelMessage {
    if (message.role !== "assistant") return message;
    const { rules, staleBefore } = this;
    return withAcceptedThinking(message, rules, () => {
      const orphaned = rules.itemIdsNeedReasoning && hasReasoning(stored) && !hasReasoning(message);
      return follows >= staleBefore && !orphaned && isOwnAnswer(message, rules, entry.threadkeep?.request?.model);
    });
  }

  /** A valid history, which is the caller's to change. Only what is new since the last one is made valid. */
  messages(isSent = true): ModelMessage[] {
    const { rules, staleBefore } = this;
    const { summary, items, memo } = this.view;
    const from = (start: number): ModelMessage[] => items.slice(start).map((item) => this.messageOf(item));
    const { sent } = memo;
    const isComparable =
      sent?.history.rules === rules && sent.staleBefore === staleBefore && sent.items <= items.length;
    const added = isComparable && from(sent.items);
    const goesOn = added && sent.history.canGoOnWith(added);
    const history = goesOn ? sent.history : new ValidHistory(rules);
    history.add(goesOn ? added : summary ? [summary, ...from(0)] : from(0), isSent);
    memo.sent = { history, staleBefore, items: items.length };
    return history.copy();
  }

  /** Whether a tool loop is open, and thinking that belongs to it is not sent. */
  dropsThinkingOfLoop(): boolean {
    const { view, rules } = this;
    const start = view.items.findLastIndex(({ message }) => isFinalAnswer(message)) + 1;
    const rounds = view.items
      .slice(start)
      .filter(({ message }) => message.role === "assistant" && completeCallsOf(message).length > 0);
    if (rounds.some((item) => hasReasoning(item.stored) && !hasReasoning(this.messageOf(item)))) return true;
    const [first] = rounds;
    if (!rules.loopBeginsWithThinking || first?.message.role !== "assistant") return false;
    // The loop's beginning is in the summary, or was another model's.
    const beginningIsGone = view.summary !== undefined && first === view.items[0];
    const isOwn = isOwnAnswer(first.message, rules, first.entry.threadkeep?.request?.model);
    return !isOwn || (beginningIsGone && !hasReasoning(first.message));
  }
}

function lastChangeOfPrefix({ items, edits }: View, frameHash: string | undefined): number {
  let current = frameHash;
  const underOtherFrame = items.findLast(({ entry }) => {
    const used = entry.threadkeep?.request?.frameHash;
    current ??= used;
    return used !== undefined && used !== current;
  });
  return Math.max(edits.at(-1) ?? -1, underOtherFrame?.index ?? -1);
}
