import { mediaWithin } from "../transcript/media-within.js";
import { type Block, blocksOf, isText, isThinking, isToolCall, type ModelMessage } from "../transcript/message.js";
import { isServerCompaction } from "../transcript/shown-message.js";
import { isRecallTool } from "./note.js";

/** What is said of a message wherever it is found. */
export interface MessageFacts {
  /** The id of its entry, or of a memory note. */
  id: string;
  role: ModelMessage["role"] | "note";
  /** When it was stored, in ISO 8601. */
  time: string;
  /** For a result, the tool that gave it. */
  toolName?: string;
  /** Who wrote it, if the message says. */
  speaker?: string;
  /** Set if it is from another of the owner's conversations. */
  key?: string;
  /** For a note, its file in the workspace. */
  file?: string;
}

/** What one memory flush wrote, or the rest of a file of notes. */
export interface MemoryNote {
  /** For `recall`. It changes with the text. */
  id: string;
  /** Relative to the workspace. */
  file: string;
  /** In ISO 8601: when the last message that it covers was stored or, failing that, noon of its file's day. */
  time: string;
  text: string;
}

/** A message or note that `session.search` found. */
export interface SearchHit extends MessageFacts {
  /** The text around the best match. `…` marks a cut. */
  excerpt: string;
  /** Where the match is in the whole text, in UTF-16 units. It is approximate, most of all in a call's arguments. */
  offset: number;
  /** Higher is better. Scores of different searches cannot be compared. */
  score: number;
}

/** One page of a stored message, as `session.recall` gives it. */
export interface Recalled extends MessageFacts {
  /** This page of its text and calls. The pages join up to the whole, with nothing between them. */
  text: string;
  /** From 1. */
  page: number;
  pages: number;
  /** The whole message, with its images and other blocks. For a note, a user's message with its text. */
  message: ModelMessage;
}

/** The options of `session.search`. */
export interface SearchOptions {
  /** Default 10. */
  limit?: number;
  /** In UTF-16 units. Default 240. */
  excerptLength?: number;
  signal?: AbortSignal;
}

/** Which page `session.recall` gives, and how long it is. */
export interface RecallOptions {
  /** From 1, the default. */
  page?: number;
  /** In UTF-16 units. Default 8,000. */
  pageLength?: number;
  signal?: AbortSignal;
}

/** A message's text as it was stored, with a line for each call and attachment. */
export function originalText(message: ModelMessage): string {
  return blocksOf(message).flatMap(lineOf).join("\n");
}

function lineOf(block: Block): string | string[] {
  if (isThinking(block) || isServerCompaction(block)) return [];
  if (isText(block)) return block.text;
  if (isToolCall(block)) return `${block.name}(${JSON.stringify(block.arguments) ?? ""})`;
  return mediaWithin(block).map(({ kind, text }) => text ?? (kind === "image" ? "[image]" : "[file]"));
}

/** What a search looks at. Earlier look-ups are left out: they hold the very words sought, and would come first. */
export function searchedText(message: ModelMessage): string {
  if (message.role === "toolResult" && isRecallTool(message.toolName)) return "";
  return blocksOf(message)
    .flatMap((block) => {
      if (!isToolCall(block)) return lineOf(block);
      return isRecallTool(block.name) ? [] : `${block.name}(${unescaped(block.arguments)})`;
    })
    .join("\n");
}

/** JSON's escapes would glue an `n` to the first word of each line, and double the backslashes of a path. */
function unescaped(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  const isList = Array.isArray(value);
  return Object.entries(value)
    .map(([name, inner]) => (isList ? unescaped(inner) : `${name}: ${unescaped(inner)}`))
    .join(", ");
}

/** Enough of an id for a model to copy. Only a UUID is random from its start. */
export function shortId(id: string): string {
  return /^[0-9a-f]{8}-[0-9a-f-]{27}$/.test(id) ? id.slice(0, 8) : id;
}
