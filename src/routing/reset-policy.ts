import type { ResetConfig, SessionConfig } from "../config/config.js";
import { wallClock } from "../shared/local-time.js";
import { isGroupChat, type KeyKind, parseSessionKey } from "../store/parse-key.js";
import type { SessionEntry } from "../store/session-entry.js";

/** When a session starts afresh. With neither limit, it never does by itself. */
export interface ResetPolicy {
  daily?: { atHour: number; timeZone?: string };
  idleMinutes?: number;
}

/** The two clocks that decide, in epoch milliseconds. The time of the last write never does. */
export interface SessionClocks {
  sessionStartedAt: number;
  lastInteractionAt: number;
}

/** The limit that a session passed first. Times are epoch milliseconds. */
export interface Expiry {
  reason: "daily" | "idle";
  /** What was written from this moment on belongs to the next session. */
  at: number;
}

/** How long a chat has to be quiet for the daily reset to go ahead. */
export const PAUSE_MS = 30 * 60_000;
const HOUR_MS = 3_600_000;
const DEFAULT_HOUR = 4;
const DEFAULT_IDLE_MINUTES = 60;
const ROUTED: readonly KeyKind[] = ["main", "direct", "group", "channel", "room"];

/** `channel` is that of the message, which a key shared between channels does not show. */
export function resetPolicyFor(
  config: Pick<SessionConfig, "reset" | "resetByType" | "resetByChannel">,
  key: string,
  channel?: string,
): ResetPolicy {
  return resetPolicyOfRow(config, key, channel, undefined);
}

/** A session that was imported comes from where nothing emptied it overnight, so only a daily reset that was asked for applies. */
export function resetPolicyOfRow(
  config: Pick<SessionConfig, "reset" | "resetByType" | "resetByChannel">,
  key: string,
  channel: string | undefined,
  row: SessionEntry | undefined,
): ResetPolicy {
  const parsed = parseSessionKey(key);
  const isThread = parsed.thread !== undefined || parsed.topic !== undefined;
  const type = isThread ? "thread" : isGroupChat(parsed.kind) ? "group" : "direct";
  const overrides = Object.entries(config.resetByType[type] ?? {}).filter(([, value]) => value !== undefined);
  const chosen: ResetConfig = config.resetByChannel[channel ?? parsed.channel ?? ""] ?? {
    ...config.reset,
    ...Object.fromEntries(overrides),
  };
  const { mode, atHour, timeZone, idleMinutes } = chosen;
  if (mode === "off") return {};
  if (mode === "idle") return { idleMinutes: idleMinutes ?? DEFAULT_IDLE_MINUTES };
  // A host that names its own conversations would not expect them to be emptied every night.
  const isDaily = mode === "daily" || atHour !== undefined || (ROUTED.includes(parsed.kind) && row?.imported !== true);
  return { daily: isDaily ? { atHour: atHour ?? DEFAULT_HOUR, timeZone } : undefined, idleMinutes };
}

/** Which limit a session has passed at `now`, if any. The daily one waits until the chat has paused for 30 minutes. */
export function expiryOf(policy: ResetPolicy, clocks: SessionClocks, now: number): "daily" | "idle" | undefined {
  return findExpiry(policy, clocks, now)?.reason;
}

export function findExpiry(
  { daily, idleMinutes }: ResetPolicy,
  { sessionStartedAt, lastInteractionAt }: SessionClocks,
  now: number,
): Expiry | undefined {
  const idleAt = idleMinutes ? lastInteractionAt + idleMinutes * 60_000 + 1 : Infinity;
  const pausedAt = lastInteractionAt + PAUSE_MS;
  const until = Math.min(now, idleAt);
  const turnedAt = daily && pausedAt <= until ? turnOfDay(daily, sessionStartedAt, until) : undefined;
  // A chat that went on past the hour took that time into the old session.
  if (turnedAt !== undefined) return { reason: "daily", at: lastInteractionAt < turnedAt ? turnedAt : pausedAt };
  return idleAt <= now ? { reason: "idle", at: idleAt } : undefined;
}

/** The first moment after `from` that belongs to a later day, if it has come by `until`. */
function turnOfDay(
  { atHour, timeZone }: NonNullable<ResetPolicy["daily"]>,
  from: number,
  until: number,
): number | undefined {
  // Days are counted on the wall clock, so an hour that summer time skips or repeats still turns the day once.
  const dayOf = (time: number): number =>
    Math.floor((wallClock(time, timeZone).getTime() - atHour * HOUR_MS) / (24 * HOUR_MS));
  const day = dayOf(from);
  if (dayOf(until) <= day) return undefined;
  let [before, after] = [from, until];
  while (after - before >= 2) {
    const middle = before + Math.floor((after - before) / 2);
    if (dayOf(middle) > day) after = middle;
    else before = middle;
  }
  return after;
}

export function clocksOf(row: SessionEntry, now: number, headerTime?: string): SessionClocks {
  // A hand-edited row can hold anything.
  const firstTime = (...times: unknown[]): number =>
    times.find((time): time is number => typeof time === "number" && Math.abs(time) < 8e15) ?? now;
  const sessionStartedAt = firstTime(row.sessionStartedAt, Date.parse(String(headerTime)));
  return { sessionStartedAt, lastInteractionAt: firstTime(row.lastInteractionAt, sessionStartedAt) };
}
