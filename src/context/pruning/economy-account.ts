import type { Prices, PruningConfig } from "../../config/config.js";
import { editOf } from "../edit.js";
import type { Survey } from "../survey.js";

/** The reason in the edits that `economy` records. */
export const ECONOMY = "economy";

/** What `economy` decides by. All its costs are in uncached input tokens. */
export interface Terms {
  settings: PruningConfig;
  prices: Prices;
  /** The cache has expired, so the next request is written whole whatever is done to it. */
  isCold: boolean;
}

/**
 * An edit to a warm cache costs first and pays later, and any conversation may end in between. By default this share
 * of the bill may be lost that way, and nothing before this many answers.
 */
const STAKE = 0.04;
const SHORT_CONVERSATION = 30;

/** For each item, how many requests have carried it. */
export function timesSent({ view }: Survey): number[] {
  let left = view.items.filter(({ message }) => message.role === "assistant").length;
  return view.items.map(({ message }) => (message.role === "assistant" ? --left : left));
}

/** The most that an edit may cost now: a small share of the bill so far, and what earlier edits have gained. */
export function allowance(survey: Survey, { prices: { cacheRead, cacheWrite }, settings }: Terms): number {
  const { view, sizeOf, frame } = survey;
  // The bill from before a summary is out of sight, and such a conversation is not a short one.
  if (view.compaction && settings.stake !== 0) return Infinity;
  const sent = timesSent(survey);
  const { stake = (sent[0] ?? 0) < SHORT_CONVERSATION ? 0 : STAKE } = settings;
  const paidFor = (tokens: number, times = 0): number =>
    times > 0 ? tokens * (cacheWrite + cacheRead * (times - 1)) : 0;
  const bill = view.items.reduce((sum, item, at) => sum + paidFor(sizeOf(item), sent[at]), paidFor(frame, sent[0]));
  let gained = 0;
  let spared = 0;
  for (const entry of view.branch) {
    if (entry.threadkeep?.request) gained += spared * cacheRead;
    const { cost = 0, saving = 0 } = editOf(entry)?.trade ?? {};
    gained -= cost;
    spared += saving;
  }
  return bill * stake + gained;
}
