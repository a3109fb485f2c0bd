import type { TokenCounter } from "../budget/counter.js";
import { isMedia } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import { headOf } from "../shared/text.js";
import { mediaOf } from "../transcript/media.js";
import { textBesideMedia } from "../transcript/media-within.js";
import { type Block, blocksOf, isText, isToolCall, type ModelMessage } from "../transcript/message.js";
import { pairSafeBoundaries } from "../transcript/pairs.js";
import { readableText } from "../transcript/server-blocks.js";
import { timeOf } from "./dates.js";
import { withoutReasoning } from "./reasoning.js";

/** A labelled piece of text for the summariser to read. */
export interface Passage {
  label: string;
  text: string;
  tokens: number;
}

/** Passages that belong in one call if they possibly can: a message, or a tool call with its results. */
export type Group = Passage[];

const MARK_TOKENS = 10;

export function passage(label: string, text: string, count: TokenCounter): Passage {
  return { label, text, tokens: MARK_TOKENS + count(label) + count(text) };
}

/** Renders messages as passages for a summariser, in groups that keep each tool call with its results. */
export function groupMessages(messages: readonly ModelMessage[], count: TokenCounter, timeZone?: string): Group[] {
  const safe = pairSafeBoundaries(messages);
  const groups: Group[] = [];
  messages.forEach((message, index) => {
    if (safe[index]) groups.push([]);
    groups.at(-1)?.push(passage(labelOf(message, timeZone), plainText(message), count));
  });
  return groups;
}

/** A message as text, in full but for its media and reasoning. */
export function plainText(message: ModelMessage): string {
  return blocksOf(withoutReasoning(message)).map(blockText).join("\n");
}

/** A speaker's name is not in it, since it opens the message's text. */
function labelOf(message: ModelMessage, timeZone: string | undefined): string {
  if (message.role === "toolResult") return message.isError ? "tool error" : "tool result";
  return `${message.role} ${timeOf(message, timeZone)}`.trimEnd();
}

function blockText(block: Block): string {
  if (isText(block)) return block.text;
  if (isToolCall(block)) return `(calls a tool) ${block.name} ${JSON.stringify(block.arguments ?? {})}`;
  if (!isMedia(block)) return readableText(block);
  return textBesideMedia(block) || (mediaOf(block)?.kind === "image" ? "(image)" : "(file)");
}

/**
 * Packs groups, in order, into chunks of at most `most` tokens. Only a group too large for any chunk is divided.
 * Filling each chunk before the next means that a longer history begins with the same chunks, whose summaries are known.
 */
export function chunkGroups(groups: readonly Group[], most: number, count: TokenCounter): Group[][] {
  const tokensOf = (group: Group): number => sumOf(group, ({ tokens }) => tokens);
  const fitting = groups.flatMap((group) =>
    tokensOf(group) <= most ? [group] : group.flatMap((whole) => divide(whole, most, count)).map((part) => [part]),
  );
  const chunks: Group[][] = [];
  let filled = Infinity;
  for (const group of fitting) {
    if (filled + tokensOf(group) > most) {
      chunks.push([]);
      filled = 0;
    }
    chunks.at(-1)?.push(group);
    filled += tokensOf(group);
  }
  return chunks;
}

function divide(whole: Passage, most: number, count: TokenCounter): Passage[] {
  if (whole.tokens <= most || whole.text.length < 16) return [whole];
  const length = Math.max(8, Math.floor((whole.text.length * most * 0.9) / whole.tokens));
  const parts: Passage[] = [];
  for (let rest = whole.text; rest !== ""; ) {
    const text = rest.length > length ? upToBreak(headOf(rest, length)) : rest;
    const label = parts.length === 0 ? whole.label : whole.label.replace(/(, continued)?$/, ", continued");
    parts.push(...divide(passage(label, text, count), most, count));
    rest = rest.slice(text.length);
  }
  return parts;
}

/** Ends a part at a line or a space near its end, so that no identifier is cut in two. */
function upToBreak(text: string): string {
  const end = [text.lastIndexOf("\n"), text.lastIndexOf(" ")].find((index) => index > text.length * 0.7);
  return end === undefined ? text : text.slice(0, end + 1);
}
