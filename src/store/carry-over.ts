import type { SessionEntry } from "./session-entry.js";

const PREFERENCES = [
  ...["thinkingLevel", "verboseLevel", "reasoningLevel", "traceLevel", "fastMode", "ttsAuto", "responseUsage"],
  ...["label", "displayName"],
];
/** What says whose conversation this is and where its replies go. It belongs to the key, not to one session of it. */
const CONVERSATION = [
  ...["chatType", "channel", "groupId", "groupChannel", "subject", "space", "origin", "sendPolicy"],
  ...["deliveryContext", "lastChannel", "lastTo", "lastAccountId", "lastThreadId", "route"],
  ...["parentSessionKey", "spawnedBy", "spawnDepth", "hostId", "plainIdAccount", "forkedByHost"],
];

function pick(row: SessionEntry, fields: readonly string[]): Partial<SessionEntry> {
  return Object.fromEntries(fields.filter((field) => row[field] !== undefined).map((field) => [field, row[field]]));
}

/** The user's own choices. An override that a fallback made is not one. */
export function preferencesOf(row: SessionEntry): Partial<SessionEntry> {
  const model = row.modelOverrideSource === "auto" ? [] : ["providerOverride", "modelOverride", "modelOverrideSource"];
  const auth = row.authProfileOverrideSource === "auto" ? [] : ["authProfileOverride", "authProfileOverrideSource"];
  return pick(row, [...PREFERENCES, ...model, ...auth]);
}

/** What a reset keeps. It is a list of what is allowed, so no counter or file path can slip through. */
export function keptByReset(row: SessionEntry): Partial<SessionEntry> {
  return { ...preferencesOf(row), ...pick(row, CONVERSATION) };
}
