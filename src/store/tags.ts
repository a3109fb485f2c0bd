import { isObject, parseJson } from "../shared/json.js";
import { referencesOf } from "./maintenance/log-class.js";
import { protectionOf } from "./maintenance/row-class.js";
import { parseSessionKey } from "./parse-key.js";
import type { SessionEntry } from "./session-entry.js";

// A storage finds rows and logs by tags, which it indexes without knowing what they mean.

/** Raised when the same row or log would get other tags, so that a storage knows to index all of them again. */
export const TAGS_VERSION = 1;

export const TAG = {
  /** Rows and logs of one person. */
  owner: (owner: string): string => `owner:${owner}`,
  /** Rows and logs of the threads, forks and sub-agents of a key. */
  parent: (key: string): string => `parent:${key}`,
  /** Logs that were written for a key, archived ones too. */
  key: (key: string): string => `key:${key}`,
  /** Rows that refer to a log. */
  log: (name: string): string => `log:${name.toLowerCase()}`,
  /** Rows that may have something for a turn to do. */
  pending: "pending",
  /** Rows that age and the cap can remove. */
  synthetic: "synthetic",
} as const;

const tagged = (tag: (value: string) => string, ...values: unknown[]): string[] =>
  values.filter((value) => typeof value === "string").map(tag);

/** The tags by which a row is found. */
export function rowTags(key: string, row: SessionEntry): string[] {
  const parsed = parseSessionKey(key);
  const tags = [
    ...tagged(TAG.owner, row.owner ?? parsed.owner),
    ...tagged(TAG.parent, row.parentSessionKey, row.spawnedBy, parsed.spawnedBy, parsed.parentKey),
    ...tagged(TAG.log, ...referencesOf(row)),
  ];
  if (row.openTurn ?? row.unanswered ?? row.inbox ?? row.unsent) tags.push(TAG.pending);
  if (!protectionOf(key, parsed)) tags.push(TAG.synthetic);
  return [...new Set(tags)];
}

/** The tags by which a log is found. They follow from its first line alone, so a new name leaves them as they are. */
export function logTags(firstLine: string): string[] {
  const header = parseJson(firstLine);
  const key = isObject(header) && isObject(header.threadkeep) ? header.threadkeep.key : undefined;
  if (typeof key !== "string") return [];
  const { owner, spawnedBy, parentKey } = parseSessionKey(key);
  return [TAG.key(key), ...tagged(TAG.owner, owner), ...tagged(TAG.parent, spawnedBy, parentKey)];
}
