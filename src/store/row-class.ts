import { preferencesOf } from "./carry-over.js";
import { jobKeyOf, type KeyKind, parseSessionKey } from "./parse-key.js";
import { noticesOf } from "./queued-notices.js";
import type { SessionEntry } from "./session-entry.js";

/** Why age and the cap leave a row alone. `chat` is a host's own id, and `unknown` a key of no known form. */
export type Protection = "main" | "direct" | "chat" | "group" | "thread" | "unknown";

/** What maintenance keeps of a row, which may be large, and reads from its key. */
export interface ClassedRow {
  key: string;
  sessionId: string;
  updatedAt: number;
  /** A synthetic row has none. */
  protection: Protection | undefined;
  isProbe: boolean;
  /** For one run of a cron job, the job's key. */
  jobKey: string | undefined;
  /** A cron job with notices or settings for its next run, which may be months away. */
  awaitsRun: boolean;
  /** Milliseconds since it was updated. */
  age: number;
}

const PROTECTION_BY_KIND: Partial<Record<KeyKind, Protection>> = {
  main: "main",
  direct: "direct",
  chat: "chat",
  group: "group",
  channel: "group",
  room: "group",
};

export function protectionOf(
  key: string,
  { kind, heartbeat, thread, topic } = parseSessionKey(key),
): Protection | undefined {
  if (kind === "other") return "unknown";
  if (heartbeat) return undefined;
  // People write in a thread, whatever started it.
  return (thread ?? topic) === undefined ? PROTECTION_BY_KIND[kind] : "thread";
}

export function classify(key: string, row: SessionEntry, now: number): ClassedRow {
  const parsed = parseSessionKey(key);
  const isJob = parsed.kind === "cron" && parsed.run === undefined && !parsed.heartbeat;
  return {
    key,
    sessionId: row.sessionId,
    updatedAt: row.updatedAt,
    protection: protectionOf(key, parsed),
    isProbe: parsed.probe,
    jobKey: jobKeyOf(parsed),
    awaitsRun: isJob && noticesOf(row).length + Object.keys(preferencesOf(row)).length > 0,
    // A time that a hand edit spoilt is no reason to remove a row.
    age: Number.isFinite(row.updatedAt) ? now - row.updatedAt : 0,
  };
}

export const oldestFirst = (a: { age: number }, b: { age: number }): number => b.age - a.age;
