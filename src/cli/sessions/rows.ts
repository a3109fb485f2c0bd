import { isGroupChat, type ParsedKey, parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { formatAge, formatCount, safeLine, table } from "../shared/output.js";
import { windowOf } from "../shared/row-model.js";
import type { Store } from "../shared/stores.js";

/** A session as `sessions --json` gives it. The row's other toggles and counters come along. */
export interface ListedSession {
  key: string;
  agentId: string;
  kind: "direct" | "group" | "cron" | "spawn-child" | "global" | "unknown";
  sessionId: string;
  updatedAt: number | null;
  ageMs: number | null;
  model: string | null;
  modelProvider: string | null;
  totalTokens: number | null;
  totalTokensFresh: boolean;
  contextTokens: number | null;
  [field: string]: unknown;
}

const numberOrNull = (value: unknown): number | null => (Number.isFinite(value) ? Number(value) : null);
const textOrNull = (value: unknown): string | null => (typeof value === "string" ? value : null);

function kindOf(key: string, { kind }: ParsedKey, row: SessionEntry): ListedSession["kind"] {
  if (key === "global" || key === "unknown") return key;
  if (kind === "cron") return kind;
  if (kind === "subagent" || row.spawnedBy) return "spawn-child";
  return isGroupChat(kind) || isGroupChat(row.chatType ?? "direct") ? "group" : "direct";
}

export function listedSession(
  { agentId, windows }: Store,
  [key, row]: [string, SessionEntry],
  now: number,
): ListedSession {
  const [updatedAt, totalTokens] = [numberOrNull(row.updatedAt), numberOrNull(row.totalTokens)];
  const parsed = parseSessionKey(key);
  const listed: ListedSession = {
    key,
    agentId: parsed.agentId ?? agentId,
    kind: kindOf(key, parsed, row),
    sessionId: row.sessionId,
    updatedAt,
    ageMs: updatedAt === null ? null : now - updatedAt,
    model: textOrNull(row.model),
    modelProvider: textOrNull(row.modelProvider),
    totalTokens,
    totalTokensFresh: totalTokens !== null && row.totalTokensFresh !== false,
    contextTokens: windowOf(row, windows) ?? null,
  };
  const others = Object.entries(row).filter(
    ([name, value]) => typeof value !== "object" && !Object.hasOwn(listed, name),
  );
  return { ...listed, ...Object.fromEntries(others) };
}

export const newestFirst = (a: ListedSession, b: ListedSession): number => (b.updatedAt ?? 0) - (a.updatedAt ?? 0);

export function formatUsage(tokens: number | null, window: number | null): string {
  if (tokens === null) return "-";
  const share = window ? ` / ${formatCount(window)} (${Math.round((100 * tokens) / window)}%)` : "";
  return formatCount(tokens) + share;
}

export function sessionTable(
  sessions: ListedSession[],
  { allAgents, verbose }: { allAgents?: boolean; verbose?: boolean },
): string {
  const rows = sessions.map((session) => [
    ...(allAgents ? [session.agentId] : []),
    session.key,
    session.kind,
    session.ageMs === null ? null : formatAge(session.ageMs),
    session.model,
    formatUsage(session.totalTokensFresh ? session.totalTokens : null, session.contextTokens),
    ...(verbose ? [session.sessionId, session.compactionCount ?? 0, safeLine(session.label ?? "-", 60)] : []),
  ]);
  const more = verbose ? ["SESSION", "COMPACTIONS", "LABEL"] : [];
  return table([[...(allAgents ? ["AGENT"] : []), "KEY", "KIND", "UPDATED", "MODEL", "TOKENS", ...more], ...rows]);
}
