import { answeredIds } from "../context/redelivery.js";
import type { CompactionEntry, Draft } from "../transcript/entry.js";
import { storedSystemPrompt } from "../transcript/system-prompt.js";
import { type Carried, detailsFor } from "./carried.js";
import { plainText } from "./chunks.js";
import { clipToTokens } from "./clip.js";
import { type Ledger, renderLedger, updateLedger } from "./ledger.js";
import type { CompactionPlan } from "./plan.js";

/** A summariser's work. */
export interface Notes {
  text: string;
  provisional: boolean;
}

const MOST_NOTES_TOKENS = 4000;
const MESSAGE_IDS_CARRIED = 200;

/** How the room in a summary is shared between what the summariser writes and what code carries. */
export interface Layout {
  ledger: Ledger;
  /** In the counter's tokens. */
  notesTokens: number;
}

/** The users' own identifiers get their room first, up to two thirds of the summary. */
export function layOut({ survey, removed, summaryTokens }: CompactionPlan): Layout {
  const { text: count } = survey.sizer;
  const ledger = updateLedger(
    survey.view.carried.ledger,
    removed.map(({ stored }) => stored),
  );
  const usersOnly = { fromUser: ledger.fromUser, other: [], readFiles: [], modifiedFiles: [] };
  const reserved = Math.max(
    count(renderLedger(usersOnly, Math.floor(summaryTokens * 0.67), count)),
    summaryTokens * 0.25,
  );
  return { ledger, notesTokens: Math.max(1, Math.floor(Math.min(MOST_NOTES_TOKENS, summaryTokens - reserved))) };
}

/** The compaction entry, but for where its kept tail begins. */
export function composeCompaction(
  plan: CompactionPlan,
  { ledger, notesTokens }: Layout,
  notes: Notes,
): Omit<Draft<CompactionEntry>, "firstKeptEntryId"> {
  const { survey, removed, openRequest, summaryTokens } = plan;
  const { view, calibration, frame, model } = survey;
  const { text: count } = survey.sizer;
  const carried: Carried = {
    // Notes can repeat what a tool returned, which must not be able to close the summary's tag.
    notes: clipToTokens(notes.text.replace(/<(?=\/?summary\s*>)/gi, "&lt;"), notesTokens, count),
    ledger,
    openRequest: typeof openRequest === "object" ? plainText(openRequest.stored) : openRequest,
    provisional: notes.provisional || plan.squeezed || undefined,
    messageIds: [...answeredIds(view.carried, removed)].slice(-MESSAGE_IDS_CARRIED),
    measure: { model: model.id, frame, calibration },
  };
  const sections = [
    carried.notes,
    renderLedger(ledger, summaryTokens - count(carried.notes), count),
    carried.openRequest && `The user's latest request, word for word:\n${carried.openRequest}`,
  ];
  return {
    type: "compaction",
    summary: sections.filter(Boolean).join("\n\n"),
    tokensBefore: survey.tokens,
    details: detailsFor(carried),
    systemMessage: storedSystemPrompt(view.branch),
  };
}
