import { referencesOf } from "./log-class.js";
import { originOf } from "./log-origin.js";
import { ownerOf } from "./owner.js";
import { parseSessionKey } from "./parse-key.js";
import { protectionOf } from "./row-class.js";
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
  /** Transcripts of a session whose headers name no key, as OpenClaw's. */
  session: (id: string): string => `session:${id}`,
  /** Transcripts that began as a copy of a log: its forks and successors. */
  copyOf: (name: string): string => `copy:${name}`,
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
    ...tagged(TAG.owner, ownerOf(key, row)),
    ...tagged(TAG.parent, row.parentSessionKey, row.spawnedBy, parsed.spawnedBy, parsed.parentKey),
    ...tagged(TAG.log, ...referencesOf(row)),
  ];
  if (row.openTurn ?? row.unanswered ?? row.inbox ?? row.unsent) tags.push(TAG.pending);
  if (!protectionOf(key, parsed)) tags.push(TAG.synthetic);
  return [...new Set(tags)];
}

/** The tags by which a log is found. They follow from its first line alone, so a new name leaves them as they are. */
export function logTags(firstLine: string): string[] {
  const { key, owner, parent, sessionId, copyOf } = originOf(firstLine);
  const copies = tagged(TAG.copyOf, copyOf);
  if (key === undefined) return [...tagged(TAG.session, sessionId), ...copies];
  const { spawnedBy, parentKey } = parseSessionKey(key);
  const parents = new Set(tagged(TAG.parent, parent, spawnedBy, parentKey));
  return [TAG.key(key), ...tagged(TAG.owner, owner), ...parents, ...copies];
}
