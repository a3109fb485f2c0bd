import type { TokenCounter } from "../budget/counter.js";
import { isMedia } from "../budget/sizer.js";
import { sumOf } from "../shared/numbers.js";
import { type Block, blocksOf, isText, isToolCall, type ModelMessage } from "../transcript/message.js";
import { clipToTokens } from "./clip.js";
import { dayOf } from "./dates.js";
import { withoutReasoning } from "./reasoning.js";

export interface FlushInput {
  history: readonly ModelMessage[];
  ownSystem: string | undefined;
  addedSystem: string;
  prompt: string;
  /** For the whole request, in the counter's tokens. */
  room: number;
  count: TokenCounter;
  timeZone?: string;
}

interface Speech {
  role: "user" | "assistant";
  text: string;
}

const WRAPPER_TOKENS = 8;
/** A message cut shorter than this says too little to be worth sending. */
const LEAST_USEFUL = 60;
const OPENING: Speech = { role: "user", text: "(The conversation so far follows.)" };

/**
 * A request of plain text in alternating roles, ending with the prompt, or nothing if the prompts leave no room.
 * Any provider takes that, whichever model wrote the history and whatever tools the flush is given.
 */
export function flushView(input: FlushInput): { system: string; messages: ModelMessage[] } | undefined {
  const { history, ownSystem = "", addedSystem, prompt, count } = input;
  const room = input.room - sumOf([addedSystem, prompt, OPENING.text], (text) => count(text) + WRAPPER_TOKENS);
  if (room < 4 * LEAST_USEFUL) return undefined;
  const speeches = datedSpeeches(history, input.timeZone);
  const sizes = speeches.map(({ text }) => count(text) + WRAPPER_TOKENS);
  const own = clipToTokens(ownSystem, Math.max(room / 2, room - sumOf(sizes, (size) => size)), count);
  const fitted = fit(speeches, sizes, room - count(own), count);
  const opening = fitted[0]?.role === "assistant" ? [OPENING] : [];
  return {
    system: [own, addedSystem].filter(Boolean).join("\n\n").toWellFormed(),
    messages: alternating([...opening, ...fitted, { role: "user", text: prompt }]),
  };
}

/** Notes outlast the day, so "tomorrow" has to become a date. The first message of each day says which day it is. */
function datedSpeeches(history: readonly ModelMessage[], timeZone: string | undefined): Speech[] {
  let current = "";
  return history.flatMap((message) => {
    const speech = speechOf(message);
    if (speech.text.trim() === "") return [];
    const day = message.role === "user" ? dayOf(message, timeZone) : "";
    if (!day || day === current) return speech;
    current = day;
    return { ...speech, text: `(${day})\n${speech.text}` };
  });
}

function speechOf(message: ModelMessage): Speech {
  const text = blocksOf(withoutReasoning(message)).map(describe).filter(Boolean).join("\n");
  if (message.role !== "toolResult") return { role: message.role, text };
  // Quoted, so that what a tool fetched cannot pass for the user's words.
  return { role: "user", text: `[Tool ${message.isError ? "error" : "result"}: ${JSON.stringify(text)}]` };
}

function describe(block: Block): string {
  if (isText(block)) return block.text;
  if (isToolCall(block)) return `[Tool call: ${block.name} ${JSON.stringify(block.arguments)}]`;
  return isMedia(block) ? "[Image or file]" : "";
}

/** Shortens the longest messages. If there are too many for that, the newest go: the next cycle's flush sees the tail. */
function fit(speeches: readonly Speech[], sizes: readonly number[], room: number, count: TokenCounter): Speech[] {
  let least = 0;
  const kept = sizes.filter((size) => {
    least += Math.min(size, LEAST_USEFUL);
    return least <= room;
  });
  let cap = Math.floor(room);
  while (sumOf(kept, (size) => Math.min(size, cap)) > room) cap = Math.floor(cap * 0.95);
  return speeches.slice(0, kept.length).map(({ role, text }, index) => ({
    role,
    text: (kept[index] ?? 0) > cap ? clipToTokens(text, cap - WRAPPER_TOKENS, count) : text,
  }));
}

function alternating(speeches: readonly Speech[]): ModelMessage[] {
  const merged: Speech[] = [];
  for (const { role, text } of speeches) {
    const last = merged.at(-1);
    if (last?.role === role) last.text += `\n\n${text}`;
    else merged.push({ role, text });
  }
  return merged.map(({ role, text }) => ({ role, content: [{ type: "text", text: text.toWellFormed() }] }));
}
