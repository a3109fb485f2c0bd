import { countTokens, type TokenCounter } from "../budget/counter.js";
import { headOf } from "../shared/text.js";
import { type ModelMessage, textOf } from "../transcript/message.js";
import { standingWeight } from "./extractive-cues.js";
import { type DayOf, dialogueNotes } from "./extractive-dialogue.js";
import { renderBest, sizeOf } from "./extractive-fit.js";
import {
  ANSWER,
  ASSISTANT,
  formatNotes,
  type NotesBySection,
  parseNotes,
  SECTIONS,
  type Section,
  USER,
} from "./extractive-format.js";
import { clip, holdsIdentifier, novelty, sentencesOf } from "./extractive-text.js";
import { TALLY, toolNotes } from "./extractive-tools.js";
import { withoutReasoning } from "./reasoning.js";

export interface ExtractiveOptions {
  messages: readonly ModelMessage[];
  /** An earlier result of this function, which is merged, or any other summary, of which as much as fits is kept. */
  previousSummary?: string;
  maxTokens: number;
  count?: TokenCounter;
}

interface Note {
  section: Section;
  text: string;
  /** Notes are taken in rising order of this. */
  turn: number;
}

/** How the sections divide the room. What one does not need goes to the others. */
const SHARES: Record<Section, number> = { earlier: 14, standing: 6, latest: 6, exchanges: 5, errors: 1, actions: 1 };
const LAST_STEP = "Last step: ";
const NOTHING_SAID = "(The earlier messages hold no text.)";

/**
 * A summary made of excerpts, with no model: the user's rules and facts, requests and their outcomes, tool use, errors
 * and where things stood. It is deterministic, holds no credential, and never exceeds `maxTokens`.
 */
export function extractiveSummary(options: ExtractiveOptions): string {
  return datedExcerpts(options, () => "");
}

/** The same, with the day that `dayOf` gives before all that was said. */
export function datedExcerpts(options: ExtractiveOptions, dayOf: DayOf): string {
  const { previousSummary = "", maxTokens, count = countTokens } = options;
  const messages = options.messages.map(withoutReasoning);
  if (messages.length === 0 && previousSummary.trim() === "") return "";
  const notes = collectNotes(messages, previousSummary, excerptSize(messages, maxTokens, count), dayOf);
  const all = SECTIONS.flatMap((section) => queued(section, notes[section]));
  const ranked = all.toSorted((a, b) => a.turn - b.turn);
  const render = (chosen: Note[]): string => {
    const kept = new Set(chosen);
    return formatNotes(all.filter((note) => kept.has(note)));
  };
  return renderBest(ranked, render, maxTokens, count) || fragment(ranked[0]?.text ?? NOTHING_SAID, maxTokens, count);
}

/** Bytes for one excerpt. With more room, excerpts grow both longer and more numerous. */
function excerptSize(messages: readonly ModelMessage[], maxTokens: number, count: TokenCounter): number {
  const sample = messages
    .slice(-20)
    .map((message) => headOf(textOf(message), 200))
    .join(" ");
  const bytes = maxTokens * Math.min(4, sizeOf(sample) / count(sample) || 4);
  return Math.max(40, Math.min(600, Math.max(3 * Math.sqrt(bytes), bytes / (2 * messages.length + 4))));
}

function collectNotes(
  messages: readonly ModelMessage[],
  previousSummary: string,
  size: number,
  dayOf: DayOf,
): NotesBySection {
  const previous = parseNotes(previousSummary);
  const said = dialogueNotes(messages, previousSummary.trim() === "", size, dayOf);
  const { actions, errors, lastStep } = toolNotes(messages, previous, Math.min(size, 200));
  const lastExchange = previous.latest.filter((note) => !note.startsWith(LAST_STEP));
  // Messages that begin in the middle of a turn answer the request that the previous summary ended on.
  const opening = said.exchanges.length > 0 ? said.exchanges : said.latest;
  if (messages[0]?.role !== "user" && opening[0]?.startsWith(ASSISTANT) && lastExchange.at(-1)?.startsWith(USER)) {
    opening[0] = lastExchange.pop()?.split(ANSWER)[0] + ANSWER + opening[0].slice(ASSISTANT.length);
  }
  const movedOn = said.latest.length > 0;
  const latest = movedOn ? said.latest : lastStep ? lastExchange : previous.latest;
  return {
    earlier: previous.earlier.flatMap((line) => (sizeOf(line) > 2 * size ? sentencesOf(line) : [line])),
    standing: [...previous.standing, ...said.standing],
    exchanges: [...previous.exchanges, ...(movedOn ? lastExchange : []), ...said.exchanges],
    actions,
    errors,
    latest: lastStep ? [...latest, LAST_STEP + lastStep] : latest,
  };
}

/** A section's distinct notes in their order. Each one's turn comes when the better ones have used up their share. */
function queued(section: Section, texts: string[]): Note[] {
  const distinct = [...new Set(texts)];
  const fresh = novelty(distinct);
  const notes = distinct.map((text, index) => {
    const score = scoreOf(section, text, index, distinct.length - 1 - index) + (fresh[index] ?? 0);
    return { section, text, score, turn: 0 };
  });
  let used = 0;
  for (const note of notes.toSorted((a, b) => b.score - a.score)) {
    // The best rule and the last exchange come before all else, however long they are.
    const leads = used === 0 && (section === "standing" || section === "latest");
    used += sizeOf(note.text);
    note.turn = leads ? 0 : used / SHARES[section];
  }
  return notes;
}

/** `index` counts from the oldest note of the section, `age` from the newest. */
function scoreOf(section: Section, text: string, index: number, age: number): number {
  const early = 1 / (1 + index / 4);
  const recent = 1 / (1 + age / 4);
  const exact = holdsIdentifier(text) ? 0.25 : 0;
  switch (section) {
    case "earlier":
      return standingWeight(text) + 2 * early + exact;
    case "standing":
      return standingWeight(text) / 2 + Math.max(3 * early, 1.5 * recent) + exact;
    case "exchanges": {
      const [request = "", answer] = text.split(ANSWER);
      return Math.max(0.6 * early, recent) + exact + (answer ? 0.2 : 0) + Math.min(0.6, sizeOf(request) / 120);
    }
    case "actions":
      return text.startsWith(TALLY) ? 3 : recent + exact;
    case "errors":
      return recent + (/^\[\d+×\]/.test(text) ? 0.6 : 0) + (text.startsWith("[1×") ? 0 : 0.5);
    case "latest":
      return -2 * index;
  }
}

/** For a budget in which no whole note fits. */
function fragment(note: string, maxTokens: number, count: TokenCounter): string {
  for (let size = Math.min(sizeOf(note), maxTokens * 4); size >= 1; size = Math.floor(size * 0.7)) {
    const text = `- ${clip(note, size)}`;
    if (count(text) <= maxTokens) return text;
  }
  return "";
}
