import type { ResetConfig, SessionConfig } from "../config/config.js";
import { wallClock } from "../shared/local-time.js";
import { isGroupChat, type KeyKind, parseSessionKey } from "../store/parse-key.js";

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
  const isDaily = mode === "daily" || atHour !== undefined || ROUTED.includes(parsed.kind);
  return { daily: isDaily ? { atHour: atHour ?? DEFAULT_HOUR, timeZone } : undefined, idleMinutes };
}

/** Which limit a session has passed at `now`, if any. */
export function expiryOf(
  { daily, idleMinutes }: ResetPolicy,
  clocks: SessionClocks,
  now: number,
): "daily" | "idle" | undefined {
  // Days are counted on the wall clock, so an hour that summer time skips or repeats still turns the day once.
  const dayOf = (time: number): number =>
    Math.floor((wallClock(time, daily?.timeZone).getTime() - (daily?.atHour ?? 0) * HOUR_MS) / (24 * HOUR_MS));
  if (daily && dayOf(now) > dayOf(clocks.sessionStartedAt)) return "daily";
  return idleMinutes && now - clocks.lastInteractionAt > idleMinutes * 60_000 ? "idle" : undefined;
}
