import type { TokenCounter } from "../budget/counter.js";
import { isUserInput } from "../context/open-request.js";
import type { Item } from "../context/view.js";
import { headOf, tailOf } from "../shared/text.js";
import { speakerLabel } from "../transcript/speaker.js";
import { copyOf, fitForSummary } from "./copies.js";
import { redactCredentials } from "./credentials.js";

const SECTIONS = ["Goal", "Rules", "Decisions", "Progress", "Open work"];
/** In less room than this, headings would crowd out what they head. */
const LEAST_TOKENS_FOR_SECTIONS = 100;
const LEAST_QUOTE_TOKENS = 24;
/** More than a token of ordinary text holds. */
const CHARS_PER_TOKEN = 8;
/** Longer than any credential, so that one which a cut divides is left out whole. */
const SECRET_MARGIN = 40_000;

/** Whether a summary of this size is asked for in sections. */
export function hasRoomForSections(maxTokens: number): boolean {
  return maxTokens >= LEAST_TOKENS_FOR_SECTIONS;
}

export function hasAnyHeading(summary: string): boolean {
  return SECTIONS.some((name) => hasHeading(summary, name));
}

/** A sentence that merely begins with the word is no heading. */
function hasHeading(summary: string, name: string): boolean {
  const marked = `[#*][#*\\d. \\t]{0,12}${name}s?\\b`;
  return new RegExp(`^[ \\t]{0,8}(?:${marked}|[\\d. ]{0,4}${name}s?[ *]{0,4}(?:[:：]|$))`, "im").test(summary);
}

export function sectionInstructions(maxTokens: number): string[] {
  if (!hasRoomForSections(maxTokens)) return [];
  return [`Use these headings, in English: ${SECTIONS.map((name) => `## ${name}`).join(", ")}.`];
}

/** What is wrong with a summary, in words for the summariser. Identifiers are not its business: code carries them. */
export function auditSummary(summary: string, maxTokens: number, count: TokenCounter): string[] {
  const missing = hasRoomForSections(maxTokens) ? SECTIONS.filter((name) => !hasHeading(summary, name)) : [];
  return [
    ...(missing.length > 0 ? [`lacked the headings ${missing.join(", ")}`] : []),
    ...(count(summary) > maxTokens ? ["was too long"] : []),
  ];
}

/** The last `turns` whole turns of `removed`, and the beginning of the one that the cut divides, if it divides one. */
export function recentTurns(removed: readonly Item[], turns: number, dividesTurn: boolean): Item[] {
  const wanted = turns + (dividesTurn ? 1 : 0);
  const starts = removed.flatMap((item, at) => (isUserInput(item) ? at : []));
  return wanted === 0 ? [] : removed.slice(starts.at(-wanted) ?? 0);
}

/** Messages as a quotation of at most `maxTokens`. What people said gets room before tool traffic, and new before old. */
export function quote(items: readonly Item[], maxTokens: number, count: TokenCounter): string {
  const heading = "Just before the cut:";
  const isTalk = ({ stored }: Item): boolean =>
    stored.role === "user" || (stored.role === "assistant" && stored.stopReason !== "toolUse");
  const newestFirst = items.toReversed();
  const queue = [...newestFirst.filter(isTalk), ...newestFirst.filter((item) => !isTalk(item))];
  const lines = new Map<Item, string>();
  let room = maxTokens - count(heading);
  for (const [position, item] of queue.entries()) {
    const peers = isTalk(item) ? queue.filter(isTalk).length - position + 1 : queue.length - position;
    const share = Math.max(LEAST_QUOTE_TOKENS, room / peers);
    if (share > room) break;
    const line = quoteLine(item, share - 1, count);
    lines.set(item, line);
    room -= count(line) + 1;
  }
  return lines.size === 0 ? "" : [heading, ...items.flatMap((item) => lines.get(item) ?? [])].join("\n");
}

function quoteLine({ stored }: Item, maxTokens: number, count: TokenCounter): string {
  const opening = `> ${stored.role === "toolResult" ? "tool" : stored.role}: `;
  const room = maxTokens - count(opening + speakerLabel(stored));
  // On one line, the text cannot pass for another speaker or for a part of the summary.
  return opening + copyOf(stored, (text) => fitForSummary(redactedEnds(text, room).replace(/\s+/g, " "), room, count));
}

/** The text without credentials and, if it is huge, without a middle that `maxTokens` could never reach. */
function redactedEnds(text: string, maxTokens: number): string {
  const reach = Math.max(0, Math.ceil(maxTokens)) * CHARS_PER_TOKEN + SECRET_MARGIN;
  if (text.length <= 2 * reach) return redactCredentials(text);
  const [head, tail] = [redactCredentials(headOf(text, reach)), redactCredentials(tailOf(text, reach))];
  const inner = ({ length }: string): number => Math.max(0, length - SECRET_MARGIN);
  return `${headOf(head, inner(head))} … ${tailOf(tail, inner(tail))}`;
}
