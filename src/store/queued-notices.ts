import { ThreadkeepError } from "../shared/error.js";
import { isObject } from "../shared/json.js";
import type { SessionEntry } from "./session-entry.js";

/** Something that the model should hear of at the start of the next turn. */
export interface QueuedNotice {
  id: string;
  text: string;
  /** When it was queued. */
  at?: number;
}

/** They wait on the row, which has to stay small. */
const MOST_QUEUED_CHARS = 65_536;

export function noticesOf(row: SessionEntry | undefined): QueuedNotice[] {
  const stored: unknown[] = Array.isArray(row?.queuedNotices) ? row.queuedNotices : [];
  return stored.filter(
    (item): item is QueuedNotice => isObject(item) && typeof item.id === "string" && typeof item.text === "string",
  );
}

export function withNotice(row: SessionEntry, notice: QueuedNotice): SessionEntry {
  const queuedNotices = [...noticesOf(row), notice];
  if (JSON.stringify(queuedNotices).length <= MOST_QUEUED_CHARS) return { ...row, queuedNotices };
  throw new ThreadkeepError(
    "LIMIT_EXCEEDED",
    `The notices that wait for the next turn would take over ${MOST_QUEUED_CHARS} characters. Run a turn, or use append.`,
  );
}

export function withoutNotices(row: SessionEntry, delivered: readonly QueuedNotice[]): Partial<SessionEntry> {
  const left = noticesOf(row).filter(({ id }) => !delivered.some((notice) => notice.id === id));
  return { queuedNotices: left.length > 0 ? left : undefined };
}

/** A notice without a time may be as new as the row's last write. */
export function noticesSince(row: SessionEntry, time: number): Partial<SessionEntry> {
  const queuedNotices = noticesOf(row).filter(({ at = row.updatedAt }) => at >= time);
  return queuedNotices.length > 0 ? { queuedNotices } : {};
}
