import type { SessionEntry } from "./session-entry.js";

const MOST_IDS = 32;

/** The ids of handled messages that the transcript cannot vouch for: commands, and the last ones before a reset. */
export function handledIdsOf(row: SessionEntry | undefined): unknown[] {
  return Array.isArray(row?.handledMessageIds) ? row.handledMessageIds : [];
}

export function withHandledIds(row: SessionEntry | undefined, ids: readonly string[]): Partial<SessionEntry> {
  const all = [...handledIdsOf(row), ...ids].slice(-MOST_IDS);
  return all.length > 0 ? { handledMessageIds: all } : {};
}
