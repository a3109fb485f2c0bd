import { isMedia } from "../budget/sizer.js";
import type { CompactionConfig } from "../config/config.js";
import type { Ledger } from "../context/carried.js";
import { type Carried, detailsFor, emptyLedger } from "../context/carried.js";
import { withLeftOut } from "../context/housekeeping.js";
import { isUserInput } from "../context/open-request.js";
import { allPins, pinChangeOf, pinsCarriedPast, pinsInForce, withPins } from "../context/pins.js";
import { progressAfter } from "../context/progress.js";
import type { Item } from "../context/view.js";
import type { CompactionEntry, Draft } from "../transcript/entry.js";
import { defused, REQUEST_HEADING } from "../transcript/marks.js";
import { type Block, blocksOf, isFinalAnswer } from "../transcript/message.js";
import { storedSystemPrompt } from "../transcript/system-prompt.js";
import { plainText } from "./chunks.js";
import { clipToTokens } from "./clip.js";
import { copyOf, fitForSummary } from "./copies.js";
import { renderNames } from "./kept-names.js";
import { renderLedger, updateLedger } from "./ledger.js";
import type { CompactionPlan } from "./plan.js";
import { quote, recentTurns } from "./safeguard.js";

/** A summariser's work. */
export interface Notes {
  text: string;
  provisional: boolean;
  /** A hook or a plugin wrote it. */
  fromHook?: boolean;
}

/** The parts of a summary that code writes, and the room that they leave for the summariser's. */
export interface Layout {
  ledger: Ledger;
  /** The paths and names that an early compaction keeps in view. */
  names: string;
  quotation: string;
  /** Text from the workspace that follows the summary. */
  appendix: string;
  /** In the counter's tokens. */
  notesTokens: number;
}

export type CompactionDraft = Omit<Draft<CompactionEntry>, "firstKeptEntryId">;

const MOST_NOTES_TOKENS = 4000;
const MOST_QUOTED_TOKENS = 2000;
const MOST_NAMES_TOKENS = 2000;
const MESSAGE_IDS_CARRIED = 200;

/** Pins are left out: code carries them, and a summariser would keep one alive after it had been replaced. */
export function toSummarise(items: readonly Item[]): Item[] {
  return items.filter(({ entry, isRetracted }) => !isRetracted && !pinChangeOf(entry));
}

/** Shares out the summary's room: the users' identifiers first, then the appendix, the quotation and the notes. */
export function layOut(plan: CompactionPlan, config: CompactionConfig, fullAppendix: string): Layout {
  const { survey, summaryTokens, openRequest } = plan;
  const { text: count } = survey.sizer;
  const removed = toSummarise(plan.removed);
  const found = updateLedger(
    survey.view.carried.ledger,
    removed.map(({ stored }) => stored),
  );
  const ledger = config.identifierPolicy === "off" ? { ...found, fromUser: [], other: [] } : found;
  const fromUsers = renderLedger(
    { ...emptyLedger(), fromUser: ledger.fromUser },
    Math.floor(summaryTokens * 0.67),
    count,
  );
  let room = summaryTokens - Math.max(count(fromUsers) + 8, summaryTokens * 0.2);

  const appendix = room < 40 ? "" : defused(clipToTokens(fullAppendix, room / 2, count), "summary");
  room -= count(appendix);

  const [last, next] = [removed.at(-1), toSummarise(survey.view.items.slice(plan.removed.length))[0]];
  const dividesTurn = next ? !isUserInput(next) : last !== undefined && !isFinalAnswer(last.stored);
  const recent = config.mode === "safeguard" ? recentTurns(removed, config.recentTurnsPreserve, dividesTurn) : [];
  const quotation = quote(
    recent.filter((item) => item !== openRequest),
    Math.min(MOST_QUOTED_TOKENS, room * 0.3),
    count,
  );
  room -= count(quotation);

  const keepsNames = plan.keepsNames && config.identifierPolicy !== "off";
  const names = keepsNames ? renderNames(survey.view, removed, Math.min(MOST_NAMES_TOKENS, room * 0.3), count) : "";
  room -= count(names);
  return {
    ledger,
    names,
    quotation,
    appendix,
    notesTokens: Math.max(1, Math.floor(Math.min(MOST_NOTES_TOKENS, room))),
  };
}

/** The compaction entry, but for where its kept tail begins. */
export function composeCompaction(plan: CompactionPlan, layout: Layout, notes: Notes): CompactionDraft {
  const { survey, removed, summaryTokens } = plan;
  const { view, calibration, frame, model } = survey;
  const { ledger, names, quotation, appendix, notesTokens } = layout;
  const { text: count } = survey.sizer;
  const text = fitForSummary(notes.text, notesTokens, count);
  const request = requestOf(plan);
  const body = [
    text,
    renderLedger(ledger, summaryTokens - count(text) - count(names) - count(quotation) - count(appendix), count),
    names,
    quotation,
    appendix,
    request?.shown && `${REQUEST_HEADING}\n${request.shown}`,
  ]
    .filter(Boolean)
    .join("\n\n");
  const { ids, user, event } = progressAfter(view.carried, withLeftOut(view, removed));
  const carrier = typeof plan.openRequest === "object" ? plan.openRequest : undefined;
  const attached = request && survey.media.find(({ item }) => item === carrier);
  const carried: Carried = {
    notes: text,
    body,
    ledger,
    // As they stood at the cut. The tail replaces them again, unless a branch leaves that part of it behind.
    pins: allPins(pinsInForce(view.carried.pins, view.branch.slice(0, plan.keptAt))),
    isDefused: true,
    openRequest: request?.text,
    attachments: request?.attachments.length ? request.attachments : undefined,
    provisional: notes.provisional || plan.squeezed || undefined,
    messageIds: [...ids].slice(-MESSAGE_IDS_CARRIED),
    unanswered: user || event ? { user, event } : undefined,
    measure: { model: model.id, frame, calibration, media: attached?.isReported ? attached.tokens : undefined },
  };
  return {
    type: "compaction",
    summary: withPins(body, pinsCarriedPast(view.pins, removed)),
    tokensBefore: survey.tokens,
    details: detailsFor(carried),
    fromHook: notes.fromHook,
    systemMessage: storedSystemPrompt(view.branch),
  };
}

/** The open request that the cut passes, or that the last summary carried. It is still needed, so it is not redacted. */
function requestOf({
  openRequest,
  survey,
}: CompactionPlan): { text: string; shown: string; attachments: Block[] } | undefined {
  if (openRequest === undefined) return undefined;
  const enclosed = (text: string): string => defused(text, "summary");
  if (typeof openRequest === "string") {
    const { body, isDefused, attachments = [] } = survey.view.carried;
    // Only the copy that was made from the message itself can tell its speaker's label from a false one.
    const at = isDefused ? body.indexOf(REQUEST_HEADING) : -1;
    const shown = at < 0 ? enclosed(openRequest) : body.slice(at + REQUEST_HEADING.length + 1);
    return { text: openRequest, shown, attachments };
  }
  const { stored, message } = openRequest;
  return { text: plainText(stored), shown: copyOf(stored, enclosed), attachments: blocksOf(message).filter(isMedia) };
}
