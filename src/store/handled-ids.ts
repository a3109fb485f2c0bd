import type { Header } from "../transcript/entry.js";
import type { SessionEntry } from "./session-entry.js";

const MOST_IDS = 32;
/** Of sessions before the one that has just ended. They are read at each resume. */
const MOST_OLDER_IDS = 500;

/** The ids of handled messages that the transcript cannot vouch for: commands, and those that an edit left behind. */
export function handledIdsOf(row: SessionEntry | undefined): string[] {
  return Array.isArray(row?.handledMessageIds) ? row.handledMessageIds : [];
}

export function withHandledIds(row: SessionEntry | undefined, ids: readonly string[]): Partial<SessionEntry> {
  const all = [...handledIdsOf(row), ...ids].slice(-MOST_IDS);
  return all.length > 0 ? { handledMessageIds: all } : {};
}

/** The ids that the key's earlier sessions handled. A header holds them, since a row is rewritten at each turn. */
export function inheritedIdsOf(header: Header | undefined): string[] {
  const ids = header?.threadkeep?.handledIds;
  return Array.isArray(ids) ? ids : [];
}

/** For the header that follows this one. `ended` are the ids of a session that ends here, and none of those is left out. */
export function idsToInherit(header: Header | undefined, ended: readonly string[] | undefined): string[] | undefined {
  const older = inheritedIdsOf(header);
  const ids = ended ? [...new Set([...older.slice(-MOST_OLDER_IDS), ...ended])] : older;
  return ids.length > 0 ? ids : undefined;
}
