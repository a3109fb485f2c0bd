import { isObject, type JsonObject, nestsDeeper, parseJson } from "../shared/json.js";
import { parseJson5 } from "../shared/json5.js";
import { MAX_NESTING } from "../shared/limits.js";
import { type Entry, type Header, ORDINARY_TYPES } from "./entry.js";
import { unmasked } from "./mask.js";

const ROLES = new Set(["user", "assistant", "toolResult", "custom", "bashExecution", "hookMessage", "system"]);
const KEYWORDS = new Map([...ORDINARY_TYPES, "session", "leaf", ...ROLES].map((word) => [word.toLowerCase(), word]));

const isKnownRole = (role: string): boolean => role === "assistant" || role === "toolResult" || ROLES.has(role);

/** A type or role that was typed by hand in another case would otherwise count as unknown, and be left out. */
const usualSpelling = (word: string): string => KEYWORDS.get(word) ?? KEYWORDS.get(word.trim().toLowerCase()) ?? word;

/** JSON5 takes the trailing commas of a hand edit. It is slow, so it gets only whole lines that JSON refuses. */
function parseByHand(text: string): unknown {
  const line = text.trimEnd().replace(/,$/, "");
  return line.endsWith("}") ? parseJson5(line) : undefined;
}

/** The record on a line, or `undefined` if the line is damaged. */
export function parseRecord(text: string): JsonObject | undefined {
  try {
    const record = parseJson(text) ?? parseByHand(text);
    if (!isObject(record) || typeof record.type !== "string") return undefined;
    // Each level takes two characters.
    if (text.length > 2 * MAX_NESTING && nestsDeeper(record, MAX_NESTING + 1)) return undefined;
    if (record.type !== "message") record.type = usualSpelling(record.type);
    if (record.type !== "message") return unmasked(record);
    const { message } = record;
    if (isObject(message) && typeof message.role === "string" && !isKnownRole(message.role))
      message.role = usualSpelling(message.role);
    return record;
  } catch {
    return undefined;
  }
}

/** A message that no reader can place. It keeps its place in the tree, but the model never sees it. */
export function hasUnknownRole(entry: Entry): boolean {
  return entry.type === "message" && !isKnownRole(entry.message.role);
}

export function asHeader(record: JsonObject | undefined): Header | undefined {
  if (record?.type !== "session") return undefined;
  return { ...record, timestamp: typeof record.timestamp === "string" ? record.timestamp : "" } as unknown as Header;
}

export const isCount = (value: unknown): boolean =>
  typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER;

const isRequestRecord = (value: unknown): boolean =>
  isObject(value) && typeof value.model === "string" && isCount(value.counted) && isCount(value.frame);

/** Bookkeeping that is damaged is left out, so that it does not cost the entry. */
function mended(record: JsonObject): JsonObject {
  const { threadkeep: ours, type, customType } = record;
  if (isObject(ours) && ours.request !== undefined && !isRequestRecord(ours.request))
    return mended({ ...record, threadkeep: { ...ours, request: undefined } });
  return type === "custom" && typeof customType !== "string" ? { ...record, customType: "" } : record;
}

/** A record as an entry, or `undefined` if it lacks what its type needs. One with no id is named for its position. */
export function asEntry(record: JsonObject | undefined, position: number): Entry | undefined {
  if (!record || record.type === "session") return undefined;
  if (record.type === "message" && !isObject(record.message)) return undefined;
  if (record.type === "compaction" && typeof record.summary !== "string") return undefined;
  return mended(typeof record.id === "string" ? record : { ...record, id: `line-${position}` }) as unknown as Entry;
}
