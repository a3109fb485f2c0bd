import type { Observation } from "../budget/calibration.js";
import { isMedia, type Sizer } from "../budget/sizer.js";
import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import { type CompactionEntry, type Entry, isBoundary, type OtherEntry } from "../transcript/entry.js";
import { isHostData } from "../transcript/host-entry.js";
import { defused, defusedContent, REQUEST_HEADING, SUMMARY_INTRODUCTION } from "../transcript/marks.js";
import { isImage } from "../transcript/media.js";
import { type Block, isFinalAnswer, isReasoning, type ModelMessage, TOOL_STARTED } from "../transcript/message.js";
import { contentBlocks, shownMessageOf, summaryMessage } from "../transcript/model-message.js";
import { retractionOf } from "../transcript/own-entries.js";
import { hasStrayResult, type Pair, pairCalls } from "../transcript/pairs.js";
import { isRecallEntry } from "../transcript/recall-entry.js";
import { type Carried, carriedBy, NOTHING_CARRIED } from "./carried.js";
import { applyChange, editOf } from "./edit.js";
import { answersToMore, eventBefore, markHousekeeping, sawAll, startsHousekeeping } from "./housekeeping.js";
import type { ValidHistory } from "./hygiene/make-valid.js";
import type { LeaveOut } from "./leave-out.js";
import { NO_PINS, type Pin, type PinsInForce, pinChangeOf, pinsInForce, withPins } from "./pins.js";
import { blocksIn, changesToMessages, lastsOneTurn, type Shown } from "./recalled.js";

/** One message of the context. */
export interface Item {
  entry: Entry;
  /** The entry's index in the branch. */
  index: number;
  /** For an answer, the index of the last entry that its request saw. Otherwise the index before its own. */
  follows: number;
  stored: ModelMessage;
  /** As the recorded edits leave it. */
  message: ModelMessage;
  /** How many of its calls have no result. */
  unanswered: number;
  /** It keeps its place, since it still shows what has been answered, but has lost its content. */
  isRetracted?: boolean;
  /** It is housekeeping, which is in a view's `all` but not in its `items`. */
  isLeftOut?: boolean;
}

/** A recalled block, with the `index` of the item that it is sent in front of. */
export type PlacedBlock = Shown & { inFrontOf: number };

/** A live branch with its recorded edits replayed. */
export interface View {
  branch: readonly Entry[];
  compaction?: CompactionEntry;
  carried: Carried;
  pins: PinsInForce;
  summary?: ModelMessage;
  /** In the order in which the model sees them. */
  items: readonly Item[];
  /** The same, with those that are left out. It is often the very same list. */
  all: readonly Item[];
  /** The recalled blocks, oldest first. Each is sent in front of one of the items. */
  recalled: readonly PlacedBlock[];
  /** An item or a block will be left out when the present turn ends. */
  hasRuntimeContext: boolean;
  /** By index in `items`. */
  pairs: Pair[];
  /** The indexes, ascending, of the entries that changed something which the model had already seen. */
  edits: number[];
  /** The items that were stored with an image or a file. */
  withMedia: Item[];
  /** The models that have edits of their own, and the one whose edits this view has replayed. See `viewFor`. */
  editedFor: string[];
  model?: string;
  memo: ViewMemo;
}

/** What has been worked out for a view, shared by the views that extend it. */
export interface ViewMemo {
  /** The history last made valid, how many items it covers, and what it was made without. */
  sent?: { history: ValidHistory; staleBefore: number; items: number; omissions: string };
  /** How many items are known to hold no work of a provider's own. */
  plainItems?: number;
  /** By the place of its later report, what each round that was sent whole added. */
  rounds?: Map<number, { from: Item; to: Item; sizer: Sizer; growth: Observation | undefined }>;
}

export function buildView(branch: readonly Entry[], model?: string): View {
  return viewOf(branch, [], model);
}

const viewsByModel = memoByIdentity((_: View) => new Map<string, View>());
const memosByModel = memoByIdentity((_: ViewMemo) => new Map<string, ViewMemo>());

/** The view as one model gets it: without what its provider has refused. */
export function viewFor(view: View, model: string): View {
  if (view.model === (view.editedFor.includes(model) ? model : undefined)) return view;
  const memo = memosByModel(view.memo).get(model) ?? {};
  const own = viewsByModel(view).get(model) ?? { ...buildView(view.branch, model), memo };
  memosByModel(view.memo).set(model, memo);
  viewsByModel(view).set(model, own);
  return own;
}

/** `known` has, by index, the messages that an earlier view has already made of these entries. */
function viewOf(branch: readonly Entry[], known: ReadonlyArray<ModelMessage | undefined>, model?: string): View {
  const items: Item[] = [];
  const edits: number[] = [];
  const editedFor = new Set<string>();
  const ofSummaries: LeaveOut[] = [];
  const undone = new Set(model === undefined ? [] : branch.flatMap((entry) => editOf(entry)?.undoes ?? []));
  let boundary: Entry | undefined;
  let thinkingDroppedAt = -1;
  let firstRecall = -1;
  // Going over a long branch again is slow, so this pass notes which of the later ones can find anything.
  const has = { pins: false, piEdits: false, housekeeping: false, media: false };
  // Most branches have no edit, and so need no index.
  let byId: Map<unknown, Item> | undefined;
  const itemOf = (id: unknown): Item | undefined => {
    byId ??= new Map(items.map((item) => [item.entry.id, item]));
    return byId.get(id);
  };

  branch.forEach((entry, index) => {
    const stored = known[index] ?? shownMessageOf(entry);
    has.pins ||= entry.type !== "message" && pinChangeOf(entry) !== undefined;
    if (stored) {
      const item = { entry, index, follows: lastSeenBy(branch, index), stored, message: stored, unanswered: 0 };
      // What arrived while the model was answering comes after the answer, as the model experienced it.
      if (item.follows === index - 1) items.push(item);
      else items.splice(items.findLastIndex((earlier) => earlier.index <= item.follows) + 1, 0, item);
      byId?.set(entry.id, item);
      has.housekeeping ||= startsHousekeeping(entry);
      has.media ||= hasMedia(item);
      return;
    }
    if (firstRecall < 0 && isRecallEntry(entry)) firstRecall = index;
    const edit = editOf(entry);
    if (edit?.model !== undefined) editedFor.add(edit.model);
    if (edit?.model !== undefined && edit.model !== model) return;
    for (const change of edit && !undone.has(entry.id) ? changesToMessages(edit) : []) {
      const item = itemOf(change.id);
      if (item) item.message = applyChange(item.message, change);
      if (change.op !== "leaveOut") continue;
      if (!item) ofSummaries.push(change);
      // A summary's quotations would bring refused text back.
      else if (change.part === "text") item.stored = applyChange(item.stored, change);
    }
    const started = isToolStart(entry) && items.findLast(({ stored }) => stored.role === "assistant");
    if (started) started.message = applyChange(started.message, { op: "unmarkApproval", id: started.entry.id });
    const retraction = retractionOf(entry);
    for (const id of retraction?.ids ?? []) retract(itemOf(id));
    if (edit?.dropThinking) thinkingDroppedAt = index;
    if (entry.type === "context_edit") {
      applyPiEdit(entry, itemOf(entry.targetId));
      has.piEdits = true;
    }
    if (isBoundary(entry)) boundary = entry;
    if (edit || retraction || entry.type === "context_edit" || isBoundary(entry)) edits.push(index);
  });

  const compaction = boundary?.type === "compaction" ? boundary : undefined;
  const carried = compaction ? carriedBy(compaction) : NOTHING_CARRIED;
  const pins = has.pins || carried.pins.length > 0 ? pinsInForce(carried.pins, branch) : NO_PINS;
  const isInForce = ({ entry, message }: Item): boolean =>
    message !== OMITTED && (!pinChangeOf(entry) || pins.set.has(entry));
  const all = has.pins || has.piEdits ? items.filter(isInForce) : items;
  const hasRuntimeContext = has.housekeeping && markHousekeeping(all);
  const shown = has.housekeeping ? all.filter(({ isLeftOut }) => !isLeftOut) : all;
  if (thinkingDroppedAt >= 0)
    for (const item of shown) if (item.follows < thinkingDroppedAt) item.message = withoutThinking(item.message);
  const pairs = pairCalls(shown.map((item) => item.message));
  edits.push(...pins.edits, ...notePairing(shown, pairs));
  if (all.length > shown.length) for (const index of answersToMore(all)) edits.push(index);
  const blocks = firstRecall < 0 ? undefined : blocksIn(branch, firstRecall);
  const recalled = blocks?.shown.flatMap((one) => inFrontOfItsItem(one, items)) ?? [];
  if (blocks) edits.push(...blocks.edits);
  return {
    branch,
    compaction,
    carried,
    pins,
    summary: compaction && shownSummary(compaction, pins.carried, ofSummaries),
    items: shown,
    all,
    recalled,
    hasRuntimeContext: hasRuntimeContext || recalled.some(lastsOneTurn),
    pairs,
    edits: edits.sort((a, b) => a - b),
    withMedia: has.media || has.piEdits ? shown.filter(hasMedia) : [],
    editedFor: [...editedFor],
    model: model !== undefined && editedFor.has(model) ? model : undefined,
    memo: {},
  };
}

/** The view of a branch that has grown. Where only ordinary messages were added, only the newest round is looked at. */
export function extendView(view: View, branch: readonly Entry[]): View {
  const known = view.branch.length;
  const round = view.all.findLastIndex(({ message }) => message.role !== "toolResult");
  // A background turn is looked at whole, since its answer may take it out of the context.
  const from = eventBefore(view.all, round) ?? round;
  const start = view.all[from]?.index;
  if (
    start === undefined ||
    view.hasRuntimeContext ||
    branch[0] !== view.branch[0] ||
    branch[known - 1] !== view.branch[known - 1]
  )
    return buildView(branch);
  const newest = branch.slice(start);
  const made: ModelMessage[] = [];
  let at = view.items.length;
  for (const { index, stored, isLeftOut } of view.all.slice(from)) {
    made[index - start] = stored;
    if (!isLeftOut) at -= 1;
  }
  const tail = newest.every(isPlain) ? viewOf(newest, made) : undefined;
  if (
    !tail ||
    (view.all.length > view.items.length && tail.items.some(sawAll)) ||
    hasStrayResult(messagesOf(tail), tail.pairs)
  )
    return buildView(branch);

  // The tail's items and pairs are its own, so they can be moved to their places in the whole branch.
  const { all, items, pairs } = tail;
  for (const item of all) {
    item.index += start;
    item.follows += start;
  }
  for (const pair of pairs) {
    pair.callAt += at;
    if (pair.resultAt !== undefined) pair.resultAt += at;
  }
  const shown = view.items.slice(0, at).concat(items);
  const settled = view.pairs.findLastIndex(({ callAt }) => callAt < at) + 1;
  return {
    ...view,
    branch,
    items: shown,
    all: from + all.length === shown.length ? shown : view.all.slice(0, from).concat(all),
    hasRuntimeContext: tail.hasRuntimeContext,
    // The history that was last sent may hold what has just left.
    memo: all.some(({ index, isLeftOut }) => isLeftOut && index >= known) ? {} : view.memo,
    pairs: view.pairs.slice(0, settled).concat(pairs),
    edits: view.edits.filter((edit) => edit < start).concat(tail.edits.map((edit) => edit + start)),
    withMedia: view.withMedia.filter(({ index }) => index < start).concat(tail.withMedia),
  };
}

/** A block is stored just after its message, so few ids are compared. */
function inFrontOfItsItem({ entry, index, block }: Shown, items: readonly Item[]): PlacedBlock | [] {
  const item = items.findLast((one) => one.index < index && one.entry.id === block.before);
  return item ? { entry, index, block, inFrontOf: item.index } : [];
}

const isToolStart = (entry: Entry): boolean => entry.type === "custom" && entry.customType === TOOL_STARTED;

/** It changes nothing that came before it. */
const isPlain = (entry: Entry): boolean =>
  entry.type === "message" ? entry.threadkeep?.request?.after === undefined : isHostData(entry) && !isToolStart(entry);

const holdsMedia = (block: Block): boolean =>
  block.type !== "text" && block.type !== "toolCall" && (isImage(block) || isMedia(block));

const hasMedia = ({ stored }: Item): boolean => typeof stored.content !== "string" && stored.content.some(holdsMedia);

/** The messages of a view, before hygiene. */
export function messagesOf({ summary, items }: View): ModelMessage[] {
  const messages = items.map((item) => item.message);
  return summary ? [summary, ...messages] : messages;
}

const summariesOf = memoByIdentity((_: CompactionEntry) => new Map<number, ModelMessage>());

/** The summary without the pins that were replaced since: the same object each time, so that it is counted once. */
function summaryOf(entry: CompactionEntry, pins: readonly Pin[]): ModelMessage {
  const { body, isDefused, attachments } = carriedBy(entry);
  const defuse = (part: string): string => defused(part, "summary");
  const text = (): string =>
    withPins(isDefused ? body : body.split(REQUEST_HEADING).map(defuse).join(REQUEST_HEADING), pins);
  // Along one branch pins only ever leave a summary, so their number tells its versions apart.
  const message =
    summariesOf(entry).get(pins.length) ?? summaryMessage(SUMMARY_INTRODUCTION, text(), entry, attachments);
  summariesOf(entry).set(pins.length, message);
  return message;
}

/** The summary without what was refused of it. Its text and its pins go separately. */
function shownSummary(entry: CompactionEntry, pins: readonly Pin[], changes: readonly LeaveOut[]): ModelMessage {
  const own = changes.filter(({ id }) => id === entry.id);
  const kept = own.some(({ part }) => part === "pins") ? [] : pins;
  const notice = own.find(({ part }) => part === "text")?.text;
  const message =
    notice === undefined
      ? summaryOf(entry, kept)
      : summaryMessage(SUMMARY_INTRODUCTION, withPins(notice, kept), entry, carriedBy(entry).attachments);
  return own.filter(({ part }) => part === "media").reduce(applyChange, message);
}

function lastSeenBy(branch: readonly Entry[], index: number): number {
  const after = branch[index]?.threadkeep?.request?.after;
  return after === undefined ? index - 1 : branch.findLastIndex((entry, at) => at < index && entry.id === after);
}

/** Counts the unanswered calls, and gives the results that came after the model had been told that none would. */
function notePairing(items: Item[], pairs: readonly Pair[]): number[] {
  const late: number[] = [];
  for (const { callAt, resultAt } of pairs) {
    const call = items[callAt];
    const result = resultAt === undefined ? undefined : items[resultAt];
    if (call && !result) call.unanswered += 1;
    if (
      result &&
      resultAt !== callAt + 1 &&
      items.slice(callAt + 1, resultAt).some((item) => item.entry.threadkeep?.request)
    )
      late.push(result.index);
  }
  return late;
}

const OMITTED: ModelMessage = { role: "user", content: [] };

const replacerOf = memoByIdentity(({ replacement }: OtherEntry) =>
  memoByIdentity(
    (stored: ModelMessage): ModelMessage =>
      isObject(replacement) ? { ...stored, content: defusedContent(contentBlocks(replacement.content)) } : OMITTED,
  ),
);

function applyPiEdit(edit: OtherEntry, item: Item | undefined): void {
  const original = item && shownMessageOf(item.entry);
  if (!item || !original) return;
  // What pi's user took out must not come back by way of a summary either.
  item.stored = replacerOf(edit)(original);
  item.message = item.stored;
}

const withoutThinking = memoByIdentity((message: ModelMessage): ModelMessage => {
  if (message.role !== "assistant") return message;
  const content = message.content.filter((block) => !isReasoning(block));
  return content.length === message.content.length ? message : { ...message, content };
});

const emptied = memoByIdentity((message: ModelMessage): ModelMessage => {
  if (message.role === "toolResult")
    return { ...message, content: [{ type: "text", text: "[This result was removed.]" }] };
  // Without its calls, a step of a tool loop would pass for the turn's answer.
  const isStep = message.role === "assistant" && !isFinalAnswer(message);
  return { ...message, content: [], ...(isStep && { stopReason: "aborted" }) } as ModelMessage;
});

function retract(item: Item | undefined): void {
  if (!item) return;
  item.stored = emptied(item.stored);
  item.message = item.stored;
  item.isRetracted = true;
}
