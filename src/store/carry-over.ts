import { isObject } from "../shared/json.js";
import { noticesSince } from "./queued-notices.js";
import type { SessionEntry } from "./session-entry.js";

const PREFERENCES = [
  ...["thinkingLevel", "verboseLevel", "reasoningLevel", "traceLevel", "fastMode", "ttsAuto", "responseUsage"],
  ...["label", "displayName"],
];
/** What says whose conversation this is and where its replies go. It belongs to the key, not to one session of it. */
const CONVERSATION = [
  ...["chatType", "channel", "groupId", "groupChannel", "subject", "space", "origin", "sendPolicy"],
  ...["deliveryContext", "lastChannel", "lastTo", "lastAccountId", "lastThreadId", "route"],
  ...["provider", "room", "lastProvider"],
  ...["parentSessionKey", "spawnedBy", "spawnDepth", "owner", "hostId", "plainIdAccount", "forkedByHost"],
  "unfinishedBackground",
];
const ALWAYS_KEPT: ReadonlySet<string> = new Set([...PREFERENCES, ...CONVERSATION]);
/** What Threadkeep and OpenClaw record about one session. No other session may have it, whoever wrote it. */
const SESSION_STATE: ReadonlySet<string> = new Set([
  ...["sessionId", "sessionFile", "updatedAt", "sessionStartedAt", "lastInteractionAt", "forkedFromParent"],
  ...[
    "openTurn",
    "unanswered",
    "inbox",
    "unsent",
    "queuedNotices",
    "handledMessageIds",
    "fieldsSetAt",
    "unstoredUsage",
  ],
  ...["imported", "logSeal", "resetsAt"],
  ...["inputTokens", "outputTokens", "cacheRead", "cacheWrite", "totalTokens", "totalTokensFresh", "estimatedCostUsd"],
  ...["model", "modelProvider", "contextTokens", "contextBudgetStatus", "compactionCount", "compactionCheckpoints"],
  ...["memoryFlushAt", "memoryFlushCompactionCount", "memoryFlushContextHash", "memoryFlushFailureCount"],
  ...[
    "memoryFlushUnfinished",
    "memoryFlushLastFailedAt",
    "memoryFlushLastFailureError",
    "usageFamilyKey",
    "usageFamilySessionIds",
  ],
  // The overrides that the user chose are among the preferences.
  ...["providerOverride", "modelOverride", "modelOverrideSource", "liveModelSwitchPending"],
  ...["authProfileOverride", "authProfileOverrideSource", "authProfileOverrideCompactionCount"],
  ...["modelOverrideFallbackOriginProvider", "modelOverrideFallbackOriginModel"],
  ...["fallbackNoticeSelectedModel", "fallbackNoticeActiveModel", "fallbackNoticeReason"],
  ...["status", "startedAt", "endedAt", "runtimeMs", "systemSent", "skillsSnapshot", "systemPromptReport"],
  ...["abortedLastRun", "abortCutoffMessageSid", "abortCutoffTimestamp", "subagentRecovery", "quotaSuspension"],
  ...["restartRecoveryRuns", "restartRecoveryDeliveryContext", "restartRecoveryDeliveryRunId"],
  ...[
    "pendingFinalDelivery",
    "pendingFinalDeliveryText",
    "pendingFinalDeliveryContext",
    "pendingFinalDeliveryIntentId",
  ],
  ...["pendingFinalDeliveryCreatedAt", "pendingFinalDeliveryLastAttemptAt", "pendingFinalDeliveryAttemptCount"],
  ...["pendingFinalDeliveryLastError", "lastHeartbeatText", "lastHeartbeatSentAt", "heartbeatTaskState"],
  ...["lastTtsReadLatestHash", "lastTtsReadLatestAt", "groupActivationNeedsSystemIntro"],
  ...["acp", "agentHarnessId", "cliSessionIds", "cliSessionBindings", "claudeCliSessionId"],
  ...["pluginExtensions", "pluginExtensionSlotKeys", "pluginNextTurnInjections", "pluginDebugEntries"],
]);
/** OpenClaw's settings that hold for one session. */
const SESSION_SETTINGS: ReadonlySet<string> = new Set([
  ...["elevatedLevel", "execHost", "execSecurity", "execAsk", "execNode", "agentRuntimeOverride", "goal"],
  ...["groupActivation", "queueMode", "queueDebounceMs", "queueCap", "queueDrop"],
]);

function pick(row: SessionEntry, fields: readonly string[]): Partial<SessionEntry> {
  return Object.fromEntries(fields.filter((field) => row[field] !== undefined).map((field) => [field, row[field]]));
}

/** The user's own choices. An override that a fallback made is not one. */
export function preferencesOf(row: SessionEntry): Partial<SessionEntry> {
  const auth = row.authProfileOverrideSource === "auto" ? [] : ["authProfileOverride", "authProfileOverrideSource"];
  return { ...pick(row, [...PREFERENCES, ...auth]), ...chosenModelOf(row) };
}

function chosenModelOf(row: SessionEntry): Partial<SessionEntry> {
  return row.modelOverrideSource === "auto"
    ? {}
    : pick(row, ["providerOverride", "modelOverride", "modelOverrideSource"]);
}

/** A child is given its parent's text, which may be meant for the parent's model alone. Its own choice stands. */
export function inheritedModel(
  parent: SessionEntry | undefined,
  child: SessionEntry | undefined,
): Partial<SessionEntry> {
  return parent?.modelOverride && !child?.modelOverride ? chosenModelOf(parent) : {};
}

/** What a reset keeps. It is a list of what is allowed, so no counter or file path can slip through. */
export function keptByReset(row: SessionEntry): Partial<SessionEntry> {
  return { ...preferencesOf(row), ...pick(row, CONVERSATION) };
}

/** An expiry also keeps what was written since `at` and, if it is the daily one, all of the host's own fields. */
export function keptByExpiry(row: SessionEntry, at: number, isDaily: boolean): Partial<SessionEntry> {
  const own = isDaily ? Object.keys(row).filter((field) => !SESSION_SETTINGS.has(field)) : [];
  const fields = [...own, ...fieldsSetSince(row, at)].filter((field) => !SESSION_STATE.has(field));
  return { ...pick(row, fields), ...keptByReset(row), ...noticesSince(row, at) };
}

/** The fields that the host has written since this time. */
function fieldsSetSince(row: SessionEntry, time: number): string[] {
  return timesIn(row.fieldsSetAt).flatMap(([field, at]) => (typeof at === "number" && at >= time ? field : []));
}

function timesIn(fieldsSetAt: unknown): Array<[field: string, at: unknown]> {
  return isObject(fieldsSetAt) ? Object.entries(fieldsSetAt) : [];
}

/** An expiry is noticed only later, and must then tell which fields were written after it. */
export function withTimes(patched: SessionEntry, fields: readonly string[], now: number): SessionEntry {
  // What every reset keeps, or none does, needs no time.
  const written = fields.filter((field) => !SESSION_STATE.has(field) && !ALWAYS_KEPT.has(field));
  if (written.length === 0) return patched;
  const { fieldsSetAt, ...row } = patched;
  const times = [...timesIn(fieldsSetAt), ...written.map((field) => [field, now] as const)];
  const present = times.filter(([field]) => row[field] !== undefined);
  return present.length > 0 ? { ...row, fieldsSetAt: Object.fromEntries(present) } : row;
}
