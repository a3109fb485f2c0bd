import { isObject } from "../shared/json.js";
import type { SessionEntry } from "./session-entry.js";

// Memory notes outlast the archives that show where a conversation was reset, so the row keeps the times.

const REASONS = ["daily", "idle", "manual"] as const;
export type ResetReason = (typeof REASONS)[number];

/** The latest reset of each kind. Nothing is known of the time before `since`. */
export type ResetTimes = { since: number } & Partial<Record<ResetReason, number>>;

export function resetTimesOf({ resetsAt, sessionStartedAt }: SessionEntry): ResetTimes {
  const started = Number(sessionStartedAt) || 0;
  const times = isObject(resetsAt) ? Object.values(resetsAt) : [];
  // Another program may have reset the session, and kept the field.
  const isCurrent = times.includes(started) && times.every((time) => typeof time === "number");
  return { since: started, ...(isCurrent && (resetsAt as Partial<ResetTimes>)) };
}

export function afterReset(row: SessionEntry, reason: ResetReason, now: number): Partial<SessionEntry> {
  return { sessionStartedAt: now, resetsAt: { ...resetTimesOf(row), [reason]: now } };
}

/** When the latest reset was that is of none of these kinds, or -Infinity. */
export function lastWall(times: ResetTimes, crossed: readonly ResetReason[]): number {
  return Math.max(...REASONS.map((reason) => (crossed.includes(reason) ? -Infinity : (times[reason] ?? -Infinity))));
}
