import type { Frame } from "../budget/sizer.js";
import type { Tool } from "../transcript/llm.js";
import { isFinalAnswer, type ModelMessage } from "../transcript/message.js";
import { completeCallsOf } from "../transcript/pairs.js";
import { ValidHistory } from "./hygiene/make-valid.js";
import type { HygieneRules } from "./hygiene/rules.js";
import { hasReasoning, isOwnAnswer, withAcceptedThinking } from "./hygiene/thinking.js";
import { blockMessageOf, lacksPicture } from "./recalled.js";
import { pinsBefore, viewAfter } from "./server-compaction.js";
import { type ServerWork, serverWorkIn, withoutBlocks } from "./server-work.js";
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

/** Whether the provider's last prompt was not simply what it was sent. */
export function isEditedByServer({ items }: View): boolean {
  const last = items.findLast(({ message }) => message.role === "assistant" && message.usage)?.message;
  return last?.role === "assistant" && last.usage?.prompt !== undefined;
}

/** A view as it goes to one model. It follows from the transcript alone, so a restart changes nothing. */
export class Outgoing {
  /** An answer to a request that ended before this index of the branch has lost its thinking. */
  readonly staleBefore: number;
  private readonly work: ServerWork;

  /** Without `frameHash`, the system prompt and tools are taken to be those of the last request. */
  constructor(
    private readonly view: View,
    private readonly rules: HygieneRules,
    frameHash?: string,
  ) {
    this.staleBefore = rules.thinkingBindsPrefix ? lastChangeOfPrefix(view, frameHash) : -1;
    this.work = serverWorkIn(view, rules);
  }

  /** Whether a compaction by the provider stands in for part of the view. */
  get isCompacted(): boolean {
    return this.work.cut !== undefined;
  }

  /** The view without what that compaction stands in for. */
  sentView(): View {
    return this.work.cut ? viewAfter(this.view, this.work.cut) : this.view;
  }

  /** An item with only the thinking and the server's blocks that this model accepts. */
  messageOf({ entry, follows, message: whole, stored }: Item): ModelMessage {
    if (whole.role !== "assistant") return whole;
    const lost = this.work.losses.get(entry);
    const message = lost ? withoutBlocks(whole, lost) : whole;
    const { rules, staleBefore } = this;
    return withAcceptedThinking(message, rules, () => {
      const orphaned = rules.itemIdsNeedReasoning && hasReasoning(stored) && !hasReasoning(message);
      if (this.work.unbound.has(entry)) return false;
      return follows >= staleBefore && !orphaned && isOwnAnswer(message, rules, entry.threadkeep?.request?.model);
    });
  }

  /** A valid history, which is the caller's to change. Only what is new since the last one is made valid. */
  messages(isSent = true): ModelMessage[] {
    const { rules, staleBefore } = this;
    const { summary, items, memo, recalled } = this.view;
    const { cut, losses } = this.work;
    // A later message can change what an earlier one goes without.
    const omissions =
      [...losses].map(([{ id }, lost]) => `${id}:${lost}`).join() + "-".repeat(recalled.filter(lacksPicture).length);
    const { sent } = memo;
    const isComparable =
      !cut &&
      sent?.history.rules === rules &&
      sent.omissions === omissions &&
      sent.staleBefore === staleBefore &&
      sent.items <= items.length;
    const added = isComparable && this.messagesFrom(sent.items);
    const goesOn = added && sent.history.canGoOnWith(added);
    const history = goesOn ? sent.history : new ValidHistory(rules);
    if (cut) {
      const kept = this.messagesFrom(cut.from);
      // The provider ignores whatever is in front of its summary, so pins come back at the first chance after it.
      const at = kept.findIndex(({ role }) => role !== "assistant");
      history.add(at < 0 ? kept : kept.toSpliced(at, 0, ...pinsBefore(this.view, cut)), isSent);
      return history.copy();
    }
    history.add(goesOn ? added : this.messagesFrom(0, summary), isSent);
    memo.sent = { history, staleBefore, items: items.length, omissions };
    return history.copy();
  }

  /** The items from `start` on, each behind the recalled blocks that were found for it. */
  private messagesFrom(start: number, summary?: ModelMessage): ModelMessage[] {
    const { items, recalled } = this.view;
    const messages = summary ? [summary] : [];
    const withBlocks = new Set(recalled.map(({ inFrontOf }) => inFrontOf));
    items.slice(start).forEach((item) => {
      if (withBlocks.has(item.index))
        messages.push(...recalled.filter(({ inFrontOf }) => inFrontOf === item.index).map(blockMessageOf));
      messages.push(this.messageOf(item));
    });
    return messages;
  }

  /** Whether a tool loop is open, and thinking that belongs to it is not sent. */
  dropsThinkingOfLoop(): boolean {
    const { view, rules } = this;
    const start = view.items.findLastIndex(({ message }) => isFinalAnswer(message)) + 1;
    const loop = view.items.slice(start);
    const isRound = ({ message }: Item): boolean => message.role === "assistant" && completeCallsOf(message).length > 0;
    if (loop.some((item) => hasReasoning(item.stored) && isRound(item) && !hasReasoning(this.messageOf(item))))
      return true;
    const first = loop.find(isRound);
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
