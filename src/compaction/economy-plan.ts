import { allowance, type Terms, timesSent } from "../context/pruning/economy-account.js";
import { recentFrom } from "../context/pruning/prunable.js";
import { isInScope } from "../context/pruning/tool-scope.js";
import { LEAST_TEXT } from "../context/slim.js";
import { essentialsOf, type Survey } from "../context/survey.js";
import type { Item } from "../context/view.js";
import { sumOf } from "../shared/numbers.js";
import { isFinalAnswer } from "../transcript/message.js";
import { omissionOf } from "../transcript/omission.js";
import { asRead, lengthAsRead } from "./as-read.js";
import { safeCuts } from "./cut.js";
import { type CompactionPlan, planCompactionAt } from "./plan.js";

export interface CompactionTerms extends Terms {
  /** How many times the summariser may be asked, with safeguard's retries. */
  summaryCalls: number;
  /** A memory flush comes first. */
  flushes: boolean;
}

/** What a summariser writes, and the whole summary with its ledger and quotation, in the model's tokens. */
const CHARS_PER_TOKEN = 4;
const NOTES_TOKENS = 2000;
const SUMMARY_TOKENS = 6000;
/** A summary loses detail, so it has to take at least this share off the request. */
const LEAST_SHARE_SAVED = 1 / 3;
/** The most of the summarised history that may be conversation, and users' own words. The rest is tool traffic. */
const MOST_TALK = 0.5;
const MOST_FROM_USERS = 0.1;

/** Plans a summary of all but the recent answers, once the reads paid for the rest outweigh all that it would cost. */
export function planEarlyCompaction(survey: Survey, terms: CompactionTerms): CompactionPlan | undefined {
  const { view, tokens, budget, sizeOf, sizer, calibration } = survey;
  const { settings, prices, isCold, summaryCalls, flushes } = terms;
  const recent = recentFrom(view, settings.keepLastAssistants);
  const old = view.items.slice(0, recent);
  const oldSummary = view.summary ? sizer.message(view.summary) * calibration.whole : 0;
  const summary = Math.max(oldSummary, Math.min(SUMMARY_TOKENS, budget.threshold * 0.3));
  const oldTokens = sumOf(old, sizeOf);
  const saving = oldSummary + oldTokens - summary;
  if (saving < tokens * LEAST_SHARE_SAVED) return undefined;

  // The summariser reads the originals of what was cleared.
  const read = asRead(view);
  const lengthOf = lengthAsRead(view);
  // A long one may not be in memory, and would be slow to count.
  const isLong = (item: Item): boolean =>
    item.message !== item.stored && (lengthOf(item) > LEAST_TEXT || Boolean(omissionOf(item.entry)?.textChars));
  const storedSize = (item: Item): number =>
    (isLong(item) ? lengthOf(item) / CHARS_PER_TOKEN : sizer.message(read(item))) * calibration.whole;
  const originals = sumOf(old, storedSize);
  const fromUsers = sumOf(old, (item) => (item.stored.role === "user" ? storedSize(item) : 0));
  const answers = sumOf(old, (item) => (isFinalAnswer(item.stored) ? storedSize(item) : 0));
  if (fromUsers > originals * MOST_FROM_USERS || fromUsers + answers > originals * MOST_TALK) return undefined;
  if (view.pairs.some(({ call, callAt }) => callAt < recent && !isInScope(String(call.name), settings.tools)))
    return undefined;

  const sent = timesSent(survey);
  // A kept tail was paid for before the last summary too, but those reads have been answered by that summary.
  const boundary = view.compaction ? view.branch.indexOf(view.compaction) : -1;
  const since = view.items.filter(({ index, message }) => index > boundary && message.role === "assistant").length;
  const reads = old.reduce(
    (sum, item, at) => sum + sizeOf(item) * Math.min(since, Math.max(0, (sent[at] ?? 0) - settings.keepLastAssistants)),
    0,
  );
  const rent = reads * prices.cacheRead * Math.min(1, saving / oldTokens);

  // Nothing is assumed of the cache for these calls: whether they can use it is known only when they are made.
  const written = NOTES_TOKENS * prices.output;
  const call = (oldSummary + originals) * prices.cacheWrite + written;
  const flush = flushes ? tokens * prices.cacheWrite + written : 0;
  const rewrite = isCold ? 0 : (tokens - saving - essentialsOf(survey).frame) * (prices.cacheWrite - prices.cacheRead);
  const cost = call + flush + rewrite;
  // A retry is the exception, so it has to be affordable but does not put the summary off.
  if (rent < cost || cost + (summaryCalls - 1) * call > allowance(survey, terms)) return undefined;

  const cut = safeCuts(view, false).lastIndexOf(true, recent);
  const plan = cut > 0 ? planCompactionAt(survey, cut, budget.threshold) : undefined;
  return plan && sumOf(plan.removed, sizeOf) > oldTokens / 2 ? { ...plan, keepsNames: true } : undefined;
}
