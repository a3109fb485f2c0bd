import type { Sizer } from "../../budget/sizer.js";
import { editOf } from "../../context/edit.js";
import { type Measure, sizeOfRequest } from "../../context/measure.js";
import type { Outgoing } from "../../context/outgoing.js";
import { pinText } from "../../context/pins.js";
import type { Item, View } from "../../context/view.js";
import { clamp, sumOf } from "../../shared/numbers.js";
import { type Block, isThinking, isToolCall, promptTokens } from "../../transcript/message.js";
import { describe, nameOf } from "./describe.js";
import type { Context, Part, PartKind } from "./report.js";

interface Measured {
  view: View;
  measure: Measure;
  sizer: Sizer;
  outgoing: Outgoing;
}

interface Breakdown {
  context: Context;
  /** The entries that the model sees, by id. */
  shown: Map<string, { tokens: number; edited?: boolean }>;
}

const LARGEST_LISTED = 10;

/** Shares the measured size out among the parts and the messages of a context. */
export function breakDown(measured: Measured): Breakdown {
  const { view, measure, sizer } = measured;
  const total = sizeOfRequest(measure);
  const estimates = estimateParts(measured);
  const estimated = sumOf(estimates, (part) => part.tokens);
  // Other programs do not record their system prompt and tools, which then show only in the provider's count.
  const unrecorded =
    measure.frame === 0 ? clamp(unexplainedAtFirst(measured), Math.max(0, total - estimated), total) : 0;
  const scale = estimated === 0 ? 1 : (total - unrecorded) / estimated;
  const sizeOf = (item: Item): number => Math.round(measure.sizeOf(item) * scale);

  const sized = view.items.map((item) => ({ item, tokens: sizeOf(item), edited: item.message !== item.stored }));
  const shown: Breakdown["shown"] = new Map(
    sized.map(({ item, tokens, edited }) => [item.entry.id, { tokens, ...(edited && { edited }) }]),
  );
  if (view.compaction && view.summary) {
    const tokens = Math.round(sizer.message(view.summary) * measure.calibration.whole * scale);
    shown.set(view.compaction.id, { tokens });
  }
  const reasonsFor = editReasons(view);
  const scaled = estimates.map((part) => ({ ...part, tokens: part.tokens * scale }));
  const context: Context = {
    tokens: total,
    messages: view.items.length,
    parts: inWholeTokens([{ kind: "unrecorded", tokens: unrecorded }, ...scaled]),
    largest: sized
      .toSorted((a, b) => b.tokens - a.tokens)
      .slice(0, LARGEST_LISTED)
      .map(({ item, tokens }) => ({ ...describe(item.entry, item.message), tokens })),
    edited: sized
      .filter(({ edited }) => edited)
      .map(({ item, tokens }) => ({
        ...describe(item.entry, item.stored),
        tokens,
        storedTokens: sizeOf({ ...item, message: item.stored }),
        reasons: reasonsFor(item),
      }))
      .sort((a, b) => b.storedTokens - b.tokens - (a.storedTokens - a.tokens)),
  };
  return { context, shown };
}

/** What the first report counted beyond its messages. Later ones blur it with the error of the estimate. */
function unexplainedAtFirst({ view: { items, edits }, measure }: Measured): number {
  let messages = 0;
  for (const item of edits.length === 0 ? items : []) {
    const prompt = item.message.role === "assistant" ? promptTokens(item.message.usage) : 0;
    if (prompt > 0) return item.entry.threadkeep?.request ? 0 : prompt - messages;
    messages += measure.sizeOf(item);
  }
  return 0;
}

function estimateParts({ view, measure, sizer, outgoing }: Measured): Part[] {
  const { whole, overhead } = measure.calibration;
  const carriedPins = sumOf(view.pins.carried, (pin) => sizer.text(pinText(pin))) * whole;
  const sums: Record<Exclude<PartKind, "results" | "unrecorded">, number> = {
    system: measure.frame === 0 ? 0 : Math.max(0, measure.frame * whole + overhead),
    summary: view.summary ? Math.max(0, sizer.message(view.summary) * whole - carriedPins) : 0,
    pins: carriedPins,
    recalled: measure.recalled,
    user: 0,
    assistant: 0,
    thinking: 0,
    calls: 0,
    media: 0,
  };
  const byTool = new Map<string, number>();
  const calledAs = new Map(view.pairs.map(({ call, resultAt }) => [resultAt, call.name]));
  view.items.forEach((item, index) => {
    const message = outgoing.messageOf(item);
    const media = measure.mediaOf(item);
    const tokens = measure.sizeOf(item) - media;
    sums.media += media;
    if (message.role === "toolResult") {
      const tool = nameOf(message.toolName) || nameOf(calledAs.get(index)) || "unnamed";
      byTool.set(tool, (byTool.get(tool) ?? 0) + tokens);
    } else if (message.role === "assistant") {
      const countOf = (content: Block[]): number => sizer.message({ ...message, content });
      const shareOf = (is: (block: Block) => boolean): number =>
        (countOf(message.content.filter(is)) - countOf([])) * whole;
      const [thinking, calls] = [shareOf(isThinking), shareOf(isToolCall)];
      sums.thinking += thinking;
      sums.calls += calls;
      sums.assistant += tokens - thinking - calls;
    } else sums[view.pins.set.has(item.entry) ? "pins" : "user"] += tokens;
  });
  return [
    ...Object.entries(sums).map(([kind, tokens]) => ({ kind: kind as PartKind, tokens })),
    ...[...byTool].sort((a, b) => b[1] - a[1]).map(([tool, tokens]): Part => ({ kind: "results", tool, tokens })),
  ];
}

/** Rounds the running total, so that the parts still add up. Empty ones are left out. */
function inWholeTokens(parts: readonly Part[]): Part[] {
  let total = 0;
  return parts.flatMap((part) => {
    const before = Math.round(total);
    total += part.tokens;
    const tokens = Math.round(total) - before;
    return tokens > 0 ? { ...part, tokens } : [];
  });
}

function editReasons({ branch }: View): (item: Item) => string[] {
  const byId = new Map<string, Set<string>>();
  let thinkingDropped: { index: number; reason: string } | undefined;
  branch.forEach((entry, index) => {
    const edit = editOf(entry);
    if (!edit) return;
    const reason = nameOf(edit.reason);
    for (const { id } of edit.changes) byId.set(id, (byId.get(id) ?? new Set<string>()).add(reason));
    if (edit.dropThinking) thinkingDropped = { index, reason };
  });
  return ({ entry, follows, stored }) => {
    const reasons = new Set(byId.get(entry.id));
    const hadThinking = stored.role === "assistant" && stored.content.some(isThinking);
    if (hadThinking && thinkingDropped && follows < thinkingDropped.index) reasons.add(thinkingDropped.reason);
    return [...reasons];
  };
}
