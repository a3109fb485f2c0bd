import { isObject } from "../shared/json.js";
import type { CustomEntry, Draft, Entry } from "./entry.js";
import { RECALL_LABEL } from "./marks.js";
import { type ModelMessage, textOf } from "./message.js";
import { isCount } from "./parse-line.js";

const RECALL = "threadkeep.recall";

/** Where a recalled passage came from. */
export interface RecallSource {
  id: string;
  /** Set if that is another conversation. */
  key?: string;
  /** Set if it is a memory note. */
  file?: string;
  /** The passage's place in the source's text. */
  start?: number;
  end?: number;
}

/** What automatic recall gave the model for one turn. It is a `custom` entry, which pi and OpenClaw pass over. */
export interface RecallBlock {
  /** Exactly as the model sees it. */
  text: string;
  /** The text as a message, in the counter's tokens, so that a resume need not count it. */
  counted?: number;
  sources: RecallSource[];
  /** The id of the message that it is shown in front of. */
  before: string;
  /** It quotes only messages of its own session, whose retraction remakes every later summary. */
  isOfSession?: boolean;
  /** The message whose picture comes with it, and what that is thought to cost. */
  picture?: { id: string; tokens: number };
}

// A resume reads one of these for most turns, and nobody hears what is wrong with one. So they need no schema.

const isString = (value: unknown): boolean => typeof value === "string";
const isTokenCount = (value: unknown): boolean => isCount(value) && Number.isInteger(value);

function isSource(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { id, key = "", file = "", start = 0, end = 0 } = value;
  return isString(id) && isString(key) && isString(file) && Number.isFinite(start) && Number.isFinite(end);
}

function isRecallBlock(value: unknown): value is RecallBlock {
  if (!isObject(value)) return false;
  const { text, counted = 0, sources, before, isOfSession = false, picture } = value;
  return (
    isString(text) &&
    isString(before) &&
    isTokenCount(counted) &&
    typeof isOfSession === "boolean" &&
    (picture === undefined || (isObject(picture) && isString(picture.id) && isTokenCount(picture.tokens))) &&
    Array.isArray(sources) &&
    sources.every(isSource)
  );
}

export function recallDraft(block: RecallBlock): Draft {
  return { type: "custom", customType: RECALL, data: block };
}

/** No other text can begin this way, since look-alikes are defused. */
export const isRecalled = (message: ModelMessage): boolean =>
  message.role === "user" && textOf(message).startsWith(RECALL_LABEL);

export const isRecallEntry = (entry: Entry): boolean => entry.type === "custom" && entry.customType === RECALL;

export function recallBlockOf(entry: Entry): RecallBlock | null {
  const data = isRecallEntry(entry) && (entry as CustomEntry).data;
  return isRecallBlock(data) ? data : null;
}
