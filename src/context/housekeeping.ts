import { memoByIdentity } from "../shared/memo.js";
import type { Entry } from "../transcript/entry.js";
import { isFinalAnswer, isReasoning, isText, textOf } from "../transcript/message.js";
import { modelMessageOf } from "../transcript/model-message.js";
import { stopCauseOf } from "../transcript/own-entries.js";
import { silenceAfter, silentUnder } from "./silence-mode.js";

// What stays in the transcript but leaves the context: silent background turns, and OpenClaw's context for one turn.

const RUNTIME_CONTEXT = "openclaw.runtime-context";

/** What is needed of a view's item. */
interface Placed {
  entry: Entry;
  index: number;
  isLeftOut?: boolean;
}

/** Marks the items that leave the context. Gives whether a runtime context stays, since its turn is still going on. */
export function markHousekeeping(items: readonly Placed[]): boolean {
  const contexts: Placed[] = [];
  let isUnderWay = false;
  let hasEvent = false;
  items.forEach((item, at) => {
    const { entry } = item;
    if (contexts.length > 0 && endsTurn(entry, isUnderWay)) leaveOut(contexts.splice(0));
    if (isRuntimeContext(entry)) {
      contexts.push(item);
      isUnderWay = false;
    } else if (isAnswer(entry)) {
      isUnderWay = true;
      const start = hasEvent && isFinal(entry) ? eventBefore(items, at) : undefined;
      const event = start === undefined ? undefined : items[start];
      const silence = event && silenceAfter(event.entry);
      if (silence && silencesOf(entry).includes(silence)) leaveOut(items.slice(start, at + 1));
    } else hasEvent ||= silenceAfter(entry)?.background === true;
  });
  return contexts.length > 0;
}

/** The place of the system event whose turn the item at `at` is part of, if that turn has called no tool up to there. */
export function eventBefore(items: readonly Placed[], at: number): number | undefined {
  for (let place = at; ; place--) {
    const entry = items[place]?.entry;
    if (!entry) return undefined;
    const isPassed = isAnswer(entry) ? isOnlyText(entry) && (place === at || !isFinal(entry)) : isRuntimeContext(entry);
    if (!isPassed) return entry.type === "message" && silenceAfter(entry)?.background ? place : undefined;
  }
}

/** The indexes of the answers whose requests held what is now left out, so that their counts and thinking are stale. */
export function answersToMore(all: readonly Placed[]): number[] {
  const first = all.findIndex(({ isLeftOut }) => isLeftOut);
  return first < 0 ? [] : all.slice(first).flatMap((item) => (sawAll(item) ? item.index : []));
}

export function sawAll({ entry, isLeftOut }: Placed): boolean {
  const request = entry.threadkeep?.request;
  return !isLeftOut && request !== undefined && !request.leavesOut;
}

/** The items that a compaction removes, with those that were left out among them. */
export function withLeftOut<Item>({ all }: { all: readonly Item[] }, removed: readonly Item[]): Item[] {
  return all.slice(0, all.lastIndexOf(removed.at(-1) as Item) + 1);
}

function leaveOut(items: readonly Placed[]): void {
  for (const item of items) item.isLeftOut = true;
}

/** Whether a later entry may show this one to be part of a silent turn. */
export function mayYetBeLeftOut(entry: Entry): boolean {
  return isAnswer(entry) ? !isFinal(entry) && isOnlyText(entry) : startsHousekeeping(entry);
}

/** Without such an entry, nothing is left out. */
export function startsHousekeeping(entry: Entry): boolean {
  return isRuntimeContext(entry) || silenceAfter(entry)?.background === true;
}

export function isRuntimeContext(entry: Entry): boolean {
  if (entry.type === "custom_message") return entry.customType === RUNTIME_CONTEXT;
  return entry.type === "message" && entry.message.role === "custom" && entry.message.customType === RUNTIME_CONTEXT;
}

/** A context may be stored before its user's message, so that ends it only if the host or an answer shows a new turn. */
function endsTurn(entry: Entry, isUnderWay: boolean): boolean {
  if (isAnswer(entry)) return isFinal(entry);
  const isNewRequest = silenceAfter(entry) !== undefined && (isUnderWay || entry.threadkeep?.startsTurn === true);
  return isNewRequest || stopCauseOf(entry) !== undefined;
}

const isAnswer = (entry: Entry): boolean =>
  entry.type === "message" && entry.message.role === "assistant" && !entry.threadkeep?.interjected;

// These go by the entry and not by its item, so that no edit or retraction brings a turn back.

function isFinal(entry: Entry): boolean {
  const message = modelMessageOf(entry);
  return message !== null && isFinalAnswer(message);
}

function isOnlyText(entry: Entry): boolean {
  const message = modelMessageOf(entry);
  return message?.role === "assistant" && message.content.every((block) => isText(block) || isReasoning(block));
}

const silencesOf = memoByIdentity((answer: Entry) => silentUnder(textOf(modelMessageOf(answer) ?? { content: "" })));
