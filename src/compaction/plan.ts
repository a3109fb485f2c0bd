import { bytesOf } from "../budget/sizer.js";
import { withLeftOut } from "../context/housekeeping.js";
import { openRequestOf } from "../context/open-request.js";
import { pinsCarriedPast } from "../context/pins.js";
import { essentialsOf, pinTokens, type Survey } from "../context/survey.js";
import type { Item } from "../context/view.js";
import { clamp, sumOf } from "../shared/numbers.js";
import { omissionOf } from "../transcript/omission.js";
import { findCut, safeCuts } from "./cut.js";

/** How much to keep: the usual recent tail, only what the model has yet to answer, or nothing. */
export type Keep = "recent" | "unanswered" | "nothing";

export interface CompactionPlan {
  survey: Survey;
  /** The items that the summary replaces. */
  removed: Item[];
  /** The index in the branch from which entries are kept. */
  keptAt: number;
  /** The open request, if the cut passes it. */
  openRequest?: Item | string;
  /** The most that notes and ledger may take together, in the counter's tokens. */
  summaryTokens: number;
  /** A large request leaves the summary much less room than usual, so it should be redone later. */
  squeezed: boolean;
  /** The least that the request will shrink by, in the model's tokens. */
  saving: number;
  /** There was room for what is removed, so the summary lists the paths and names in it. */
  keepsNames?: boolean;
}

const SUMMARY_SHARE = 0.3;
const MOST_SUMMARY_TOKENS = 20_000;
const LEAST_SUMMARY_TOKENS = 80;
/** The summary's introduction, tags and headings. */
const WRAPPING_TOKENS = 60;
/** What a stored message takes beside its content. */
const ENTRY_BYTES = 400;

/** Plans a compaction that leaves the request well under `target` tokens, and a tail of about `keepBytes` at most. */
export function planCompaction(
  survey: Survey,
  keep: Keep,
  target: number,
  keepBytes: number = Infinity,
): CompactionPlan {
  const { view, budget } = survey;
  const room = Math.max(0, target - essentialsOf(survey).total);
  const open = openRequestOf(view);
  const safe = safeCuts(view, keep === "unanswered");

  let cut = safe.lastIndexOf(true);
  if (keep === "recent") {
    // The open request and the pins are in the context on either side of the cut, so they cost the tail nothing.
    const sizes = view.items.map((item) => (item === open || view.pins.set.has(item.entry) ? 0 : survey.sizeOf(item)));
    const most = room * 0.55;
    cut = findCut(sizes, safe, Math.min(budget.keepRecent, room * 0.45), most);
    if (keepBytes < Infinity)
      cut = Math.max(
        cut,
        findCut(
          view.items.map(({ stored, entry }) => bytesOf(stored) + (omissionOf(entry)?.chars ?? 0) + ENTRY_BYTES),
          safe,
          keepBytes,
          keepBytes,
        ),
      );
  } else if (keep === "unanswered") {
    const lastAnswer = view.items.findLastIndex(({ message }) => message.role === "assistant");
    const waiting = typeof open === "object" ? view.items.indexOf(open) : -1;
    if (waiting > lastAnswer) cut = safe.lastIndexOf(true, waiting);
  }

  return planCompactionAt(survey, cut, target);
}

/** Plans a compaction of the items before `cut`, which must be a safe one. */
export function planCompactionAt(survey: Survey, cut: number, target: number): CompactionPlan {
  const { view, budget, calibration, sizer } = survey;
  const essentials = essentialsOf(survey);
  const open = openRequestOf(view);
  const removed = view.items.slice(0, cut);
  const share = (tokens: number): number => Math.min(MOST_SUMMARY_TOKENS, (tokens * SUMMARY_SHARE) / calibration.whole);
  const spare = (budget.limit - essentials.total) / calibration.whole - WRAPPING_TOKENS;
  const usual = Math.max(LEAST_SUMMARY_TOKENS, share(target - essentials.total + essentials.request));
  const summaryTokens = Math.floor(clamp(Math.min(usual, spare * 0.6), 1, MOST_SUMMARY_TOKENS));
  const before =
    (view.summary ? sizer.message(view.summary) * calibration.whole + survey.mediaOf() : 0) +
    sumOf(removed, survey.sizeOf);
  const carriesRequest = typeof open === "string" || (open !== undefined && removed.includes(open));
  const pins = pinTokens(survey, pinsCarriedPast(view.pins, removed));
  return {
    survey,
    removed,
    keptAt: withLeftOut(view, removed).reduce((most, { index }) => Math.max(most, index + 1), 0),
    openRequest: carriesRequest ? open : undefined,
    summaryTokens,
    squeezed: summaryTokens < usual / 2 && spare + essentials.request / calibration.whole > usual,
    saving:
      before - pins - (summaryTokens + WRAPPING_TOKENS) * calibration.whole - (carriesRequest ? essentials.request : 0),
  };
}
