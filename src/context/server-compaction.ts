import { memoByIdentity } from "../shared/memo.js";
import type { AssistantMessage, ModelMessage } from "../transcript/message.js";
import { retractionOf } from "../transcript/own-entries.js";
import { compactionIn, type ServerCompaction } from "../transcript/server-blocks.js";
import { editOf } from "./edit.js";
import type { HygieneRules } from "./hygiene/rules.js";
import { isOwnAnswer } from "./hygiene/thinking.js";
import { pinText } from "./pins.js";
import type { Item, View } from "./view.js";

/** A provider's compaction that takes the place of what came before it. */
export interface Cut {
  compaction: ServerCompaction;
  /** The answer that holds it. */
  holder: Item;
  /** The index in the view's items of the first that is still sent. */
  from: number;
}

/** The newest compaction that this model wrote and that still tells the truth. */
export function cutOf(view: View, rules: HygieneRules): Cut | undefined {
  const { items, branch } = view;
  // Our own summary is made from the originals, and the provider would ignore it in front of an older one of its own.
  const replacedAt = branch.findLastIndex((entry) => entry === view.compaction || editOf(entry)?.dropCompactions);
  for (let at = items.length - 1; at >= 0; at--) {
    const holder = items[at] as Item;
    const { message, entry, follows } = holder;
    if (message.role !== "assistant" || follows < replacedAt) continue;
    const compaction = compactionIn(message);
    const request = entry.threadkeep?.request;
    if (!compaction || !isOwnAnswer(message, rules, request?.model) || holdsRetracted(view, at)) continue;
    // OpenAI's endpoint gives the users' messages that it keeps in front of its item, and all of that has to go back.
    const keepsUsers = compaction.vendor === "openai" && !request;
    const from = keepsUsers ? items.slice(0, at).findLastIndex((item) => item.message.role !== "user") + 1 : at;
    return { compaction, holder, from };
  }
  return undefined;
}

function holdsRetracted({ items, branch }: View, at: number): boolean {
  const ids = branch.slice((items[at] as Item).follows + 1).flatMap((entry) => retractionOf(entry)?.ids ?? []);
  const later = new Set(ids.length > 0 ? items.slice(at).map(({ entry }) => entry.id) : []);
  return ids.some((id) => !later.has(id));
}

/** The pins that a cut passes, which the provider's summary may have lost. */
export function pinsBefore({ items, pins }: View, { from }: Cut): ModelMessage[] {
  return [
    ...pins.carried.map((pin): ModelMessage => ({ role: "user", content: [{ type: "text", text: pinText(pin) }] })),
    ...items.slice(0, from).flatMap(({ entry, message }) => (pins.set.has(entry) ? message : [])),
  ];
}

/** Its usage is that of a prompt which no longer exists. */
const withoutUsage = memoByIdentity(({ usage: _, ...answer }: AssistantMessage): AssistantMessage => answer);

/** The view that is left, to be measured. */
export function viewAfter(view: View, { holder, from }: Cut): View {
  const kept = view.items.filter((item, at) => at >= from || view.pins.set.has(item.entry));
  const isKept = new Set(kept);
  return {
    ...view,
    summary: undefined,
    memo: {},
    recalled: view.recalled.filter(({ inFrontOf }) => kept.some(({ index }) => index === inFrontOf)),
    items: kept.map((item) =>
      item === holder ? { ...item, message: withoutUsage(item.message as AssistantMessage) } : item,
    ),
    withMedia: view.withMedia.filter((item) => isKept.has(item)),
  };
}
