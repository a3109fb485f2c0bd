import {
  type Calibration,
  calibrate,
  isBelievable,
  LEAST_RATIO,
  type Observation,
  UNCALIBRATED,
} from "../budget/calibration.js";
import { bytesOf, type FrameSize, mediaCount, mediaTokensOf, type Sizer } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import type { MediaRecord } from "../transcript/entry.js";
import { type AssistantMessage, isThinking, type ModelMessage, textOf } from "../transcript/message.js";
import { hasReasoning } from "./hygiene/thinking.js";
import { type MediaCost, mediaCostsOf, mediaRecordOf, tokensOf } from "./media-costs.js";
import type { Outgoing } from "./outgoing.js";
import { countBlock } from "./recalled.js";
import {
  compactsOnServer,
  followsServerCompaction,
  isClearedByServer,
  latestReports,
  type Report,
  wasReworked,
} from "./reports.js";
import { hasServerWork } from "./server-work.js";
import type { Item, View } from "./view.js";

/** The size of a view as a request to one model. */
export interface Measure {
  /** In the model's tokens. It leaves out recalled blocks, so that they are never a reason to prune or compact. */
  tokens: number;
  /** What those blocks add. */
  recalled: number;
  /** It was made with the `estimator`, so no request may rest on it. */
  isRough: boolean;
  calibration: Calibration;
  /** The system prompt and tools, in the counter's tokens. */
  frame: number;
  /** This model's latest requests, by both counts. */
  observations(): Observation[];
  /** The request's text in the counter's tokens. It may have to count every message, so it waits to be asked. */
  counted(): number;
  /** An item's share of `tokens`. */
  sizeOf(item: Item): number;
  /** The images and files in the request. */
  media: readonly MediaCost[];
  /** What those of an item cost or, with none given, those that the summary carries. */
  mediaOf(item?: Item): number;
  /** What to store with the request, if it has any. */
  mediaRecord(): MediaRecord | undefined;
}

export const sizeOfRequest = ({ tokens, recalled }: Measure): number => tokens + recalled;

export interface MeasureOptions {
  model: string;
  sizer: Sizer;
  /** Takes the sizer's place where no report gives the size, so that the whole context need not be counted. */
  estimator?: Sizer;
  /** The model's. Unset, even what could never be sent is counted exactly. */
  window?: number;
  /** Tells which thinking is sent. Unset, all of it is. */
  outgoing?: Pick<Outgoing, "messageOf" | "staleBefore">;
  /** The system prompt and tools. Unset, they are taken to be those of the last request. */
  frame?: FrameSize;
  /** The provider's count of a request without media that it has just refused. */
  refusal?: Observation;
  /** By entry, what to take in place of an estimate of its media. */
  assumed?: ReadonlyMap<string, number>;
}

const AS_IT_IS = { messageOf: (item: Item): ModelMessage => item.message, staleBefore: -1 };
const STAND_IN_TOKENS = 30;
/** No tokenizer packs ordinary text this tightly, so a figure that implies it is not a real one. */
const MOST_CHARS_PER_TOKEN = 16;

/** A getter in an object literal would keep the whole view alive until V8's next full collection. */
class LazilyCalibrated {
  constructor(private readonly learn: () => Calibration) {}

  get calibration(): Calibration {
    return this.learn();
  }
}

/** The provider's last reported prompt size, plus a calibrated count of what has changed since. */
export function measure(view: View, options: MeasureOptions): Measure {
  const { items, summary, carried } = view;
  const { model, window = Infinity, outgoing = AS_IT_IS } = options;
  const reports = latestReports(items, model);
  const last = reports.at(-1);
  const isAnchored = last !== undefined && isAnchor(view, last) && last.item.follows >= outgoing.staleBefore;
  const sizer = (!isAnchored && options.estimator) || options.sizer;
  const isRough = sizer !== options.sizer;
  const countOf = (item: Item): number =>
    sizer.messageWithin(outgoing.messageOf(item), window) + item.unanswered * STAND_IN_TOKENS;
  const lastRequest = items.findLast((item) => item.entry.threadkeep?.request)?.entry.threadkeep?.request;
  const changed = options.frame?.hash === lastRequest?.frameHash ? undefined : options.frame;
  const frame = changed ? countFrame(changed, isRough) : (lastRequest?.frame ?? carried.measure?.frame ?? 0);
  const countAll = (): number => {
    const known = isRough ? countOnRecord(view, model, outgoing.staleBefore, sizer) : undefined;
    if (known) return frame + known.counted + sumOf(items.slice(known.items), countOf);
    return frame + (summary ? sizer.message(summary) : 0) + sumOf(items, countOf);
  };

  const own = carried.measure?.model === model ? carried.measure.calibration : undefined;
  const prior = own ?? UNCALIBRATED;
  // Learning the ratio takes counting, which a conversation that ends in a reported answer can do without.
  let learned: Calibration | undefined;
  const calibration = (): Calibration => {
    learned ??= calibrate(
      prior,
      growthOf(view, reports, countOf, outgoing, sizer),
      options.refusal ?? wholeRequest(view, reports),
    );
    return learned;
  };
  const messageOf = (item: Item): ModelMessage => outgoing.messageOf(item);
  const media = mediaCostsOf(view, { model, calibration, messageOf, assumed: options.assumed });
  let byIndex: Map<number | undefined, MediaCost> | undefined;
  const mediaOf = (item?: Item): number => {
    byIndex ??= new Map(media.map((cost) => [cost.item?.index, cost]));
    const cost = byIndex.get(item?.index);
    if (!item || !cost?.item || cost.item.message === item.message) return cost?.tokens ?? 0;
    // A plan asks what an item would cost after a change.
    return Math.ceil((cost.tokens * mediaTokensOf(item.message, model)) / mediaTokensOf(cost.item.message, model));
  };
  const blocksAfter = (index: number): number => countBlocks(view, sizer, index, Infinity);
  const blocks = blocksAfter(-1);
  const inModelTokens = (counted: number): number => counted && Math.ceil(counted * calibration().whole);
  const measured = (tokens: number, recalled: number, counted: () => number, mediaRecord: () => MediaRecord): Measure =>
    Object.assign(new LazilyCalibrated(calibration), {
      tokens,
      recalled,
      isRough,
      frame,
      counted,
      media,
      mediaOf,
      mediaRecord: () => (media.length > 0 ? mediaRecord() : undefined),
      observations: () =>
        reports.flatMap(({ item, prompt }) => {
          const request = item.entry.threadkeep?.request;
          return request ? { counted: request.counted, reported: prompt } : [];
        }),
      sizeOf: (item: Item) => inModelTokens(countOf(item)) + mediaOf(item),
    });

  const estimated = (): Measure => {
    const counted = countAll();
    const tokens =
      counted === 0 ? 0 : Math.ceil(counted * calibration().whole + calibration().overhead) + tokensOf(media);
    return measured(
      tokens,
      inModelTokens(blocks),
      () => counted + blocks,
      () => mediaRecordOf(media, 0, counted + blocks),
    );
  };
  if (!last) return estimated();
  const estimate = isAnchored ? undefined : estimated();
  const isCleared = estimate && isClearedByServer(view, last);
  if (estimate && (options.refusal || !(isCleared || (media.length === 0 && boundsEdits(view, last))))) return estimate;
  const request = last.item.entry.threadkeep?.request;
  const after = items.slice(last.at + 1);
  // Where nobody recorded the frame of that request, it is safer to assume that it had none.
  const since = frame - (request?.frame ?? 0) + sumOf(after, countOf) + last.item.unanswered * STAND_IN_TOKENS;
  const replayed = outgoing.messageOf(last.item);
  const isWhole = replayed.content.length === last.message.content.length;
  const answer = isWhole ? replayedTokens(last.message) : undefined;
  const unreported = since + (answer === undefined ? sizer.message(replayed) : 0);
  const known = last.prompt + (answer ?? 0);
  const added = media.filter(({ item }) => item && item.index > last.item.follows);
  const newBlocks = blocksAfter(last.item.follows);
  // This only divides a known size, so a ratio that takes no counting is good enough.
  const shareOf = (counted: number): number => counted * calibrate(prior, [], wholeRequest(view, reports)).whole;
  const inReport = blocks === newBlocks ? 0 : Math.min(known, Math.ceil(shareOf(blocks - newBlocks)));
  const tokens = Math.ceil(known - inReport + (unreported && unreported * calibration().added)) + tokensOf(added);
  const recalled = inReport + inModelTokens(newBlocks);
  const counted = (): number =>
    request ? request.counted + sizer.message(replayed) + since + newBlocks : countAll() + blocks;
  if (!estimate) return measured(tokens, recalled, counted, () => mediaRecordOf(added, known, unreported + newBlocks));
  // An estimate errs upwards, and counts all that the provider clears. Where edits only took away, the report is a bound.
  const removed = isCleared ? 0 : counted() - estimate.counted();
  const bound = tokens - Math.floor(removed * LEAST_RATIO);
  return removed >= 0 && bound < estimate.tokens ? Object.assign(estimate, { tokens: bound, recalled }) : estimate;
}

/** Whether the report is of our own text as it stood before some edits, with no summary since. */
function boundsEdits({ branch, compaction, edits, items }: View, report: Report): boolean {
  const { item, prompt } = report;
  const request = item.entry.threadkeep?.request;
  if (!request || (edits.at(-1) ?? -1) <= item.follows) return false;
  if (compaction && branch.indexOf(compaction) > item.follows) return false;
  return (
    isBelievable({ counted: request.counted, reported: prompt }) &&
    !wasReworked(report) &&
    !followsServerCompaction(items, report)
  );
}

function countFrame(frame: FrameSize, isRough: boolean): number {
  if (isRough) return frame.estimate();
  const { system, tools } = frame.counts();
  return system + tools;
}

/** What the last request counted for the summary and the first `items`, if they would be sent as they were then. */
function countOnRecord(
  view: View,
  model: string,
  staleBefore: number,
  sizer: Sizer,
): { items: number; counted: number } | undefined {
  const at = view.items.findLastIndex(({ entry }) => entry.threadkeep?.request);
  const answer = view.items[at];
  const request = answer?.entry.threadkeep?.request;
  if (!answer || !request || (view.edits.at(-1) ?? -1) > answer.follows || hasServerWork(view)) return undefined;
  const keepsThinking = request.model === model && answer.follows >= staleBefore;
  if (!keepsThinking && view.items.some(({ message }) => hasReasoning(message))) return undefined;
  const counted = request.counted - request.frame - countBlocks(view, sizer, -1, answer.follows);
  return counted > 0 ? { items: at, counted } : undefined;
}

/** The recalled blocks that were stored after one index of the branch and up to another, in the counter's tokens. */
function countBlocks({ recalled }: View, sizer: Sizer, after: number, through: number): number {
  return sumOf(recalled, (shown) => (shown.index > after && shown.index <= through ? countBlock(shown, sizer) : 0));
}

function isAnchor({ items, edits }: View, report: Report): boolean {
  const { at, item, prompt } = report;
  if ((edits.at(-1) ?? -1) > item.follows) return false;
  const request = item.entry.threadkeep?.request;
  // A report may be higher than we can explain, since a host can add to a request. Only the provider makes it much lower.
  const isLargeEnough = request
    ? prompt > request.counted || isBelievable({ counted: request.counted, reported: prompt })
    : prompt * MOST_CHARS_PER_TOKEN >= sumOf(items.slice(0, at), ({ message }) => textOf(message).length);
  return isLargeEnough || wasReworked(report) || followsServerCompaction(items, report);
}

/** What an answer adds to the next prompt, by the provider's count, if it gave a real one. */
function replayedTokens(message: AssistantMessage): number | undefined {
  const { output = 0, reasoning = 0 } = message.usage ?? {};
  const tokens = message.content.some(isThinking) ? output : output - reasoning;
  return tokens > 0 && tokens * MOST_CHARS_PER_TOKEN >= bytesOf(message) - 200 ? tokens : undefined;
}

const isAsStored = (item: Item): boolean =>
  item.message === item.stored && item.unanswered === 0 && mediaCount(item.message) === 0 && !compactsOnServer(item);

/** What was added between each two reports, by both counts. */
function growthOf(
  view: View,
  reports: readonly Report[],
  countOf: (item: Item) => number,
  outgoing: Pick<Outgoing, "messageOf">,
  sizer: Sizer,
): Observation[] {
  const { items, edits } = view;
  const study = (earlier: Report, later: Report, isSentWhole: boolean): Observation | undefined => {
    const answer = replayedTokens(earlier.message);
    if (answer === undefined || wasReworked(earlier) || wasReworked(later) || compactsOnServer(later.item))
      return undefined;
    const before = earlier.item.entry.threadkeep?.request;
    const after = later.item.entry.threadkeep?.request;
    const round = items.slice(earlier.at, later.at);
    const wasEdited = edits.some((edit) => edit > earlier.item.follows && edit <= later.item.follows);
    if (before?.frameHash !== after?.frameHash || wasEdited || !round.every(isAsStored)) return undefined;
    // With both requests on record, a resumed conversation need not count its results again.
    // But the later count may include thinking that is no longer sent, which would pass for growth.
    const grown =
      before && after && isSentWhole
        ? after.counted - before.counted
        : sumOf(round, countOf) + countBlocks(view, sizer, earlier.item.follows, later.item.follows);
    return { counted: grown - countOf(earlier.item), reported: later.prompt - earlier.prompt - answer };
  };
  // Every request would otherwise study the same rounds again.
  view.memo.rounds ??= new Map();
  const { rounds } = view.memo;
  const all: Observation[] = [];
  reports.forEach((later, index) => {
    const earlier = index > 0 && reports[index - 1];
    if (!earlier) return;
    const isSentWhole = outgoing.messageOf(earlier.item) === earlier.message;
    const known = rounds.get(later.at);
    const isKnown = isSentWhole && known?.from === earlier.item && known.to === later.item && known.sizer === sizer;
    const growth = isKnown ? known.growth : study(earlier, later, isSentWhole);
    const isOnRecord = earlier.item.entry.threadkeep?.request && later.item.entry.threadkeep?.request;
    if (!isKnown && isSentWhole && isOnRecord)
      rounds.set(later.at, { from: earlier.item, to: later.item, sizer, growth });
    if (growth) all.push(growth);
  });
  return all;
}

/** The last request of text alone, by both counts, unless a compaction has taken it into account already. */
function wholeRequest(view: View, reports: readonly Report[]): Observation | undefined {
  const { branch, compaction, carried, withMedia, items } = view;
  // Media that has been dropped since may have been in a request.
  const firstMedia = carried.attachments ? -1 : (withMedia[0]?.index ?? Infinity);
  const last = reports.findLast(
    (report) =>
      report.item.follows < firstMedia && !report.item.entry.threadkeep?.request?.media && !wasReworked(report),
  );
  const request = last?.item.entry.threadkeep?.request;
  if (!last || !request || (compaction && branch.indexOf(compaction) > last.item.follows)) return undefined;
  return hasServerWork(view) && followsServerCompaction(items, last)
    ? undefined
    : { counted: request.counted, reported: last.prompt };
}
