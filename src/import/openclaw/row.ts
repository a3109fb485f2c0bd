import { isObject, type JsonObject } from "../../shared/json.js";
import type { SessionEntry } from "../../store/session-entry.js";

/** `sessionFile` points into the database, `owner` is not our owner, and the others are large caches of a prompt. */
const DROPPED = ["sessionFile", "owner", "skillsSnapshot", "systemPromptReport"];

/** A row of OpenClaw 2026.9 as the earlier releases had it, which is Threadkeep's form. */
export function rowOf({ delivery, ...entry }: JsonObject, sessionId: string, storedAt: number): SessionEntry {
  const kept = Object.fromEntries(Object.entries(entry).filter(([field]) => !DROPPED.includes(field)));
  const updatedAt = typeof entry.updatedAt === "number" ? entry.updatedAt : storedAt;
  return { ...routeOf(delivery), ...kept, sessionId, updatedAt };
}

/** These say where replies go, and whose row it is where the key was lowercased. */
function routeOf(delivery: unknown): JsonObject {
  if (!isObject(delivery) || !isObject(delivery.context)) return {};
  const { route, origin, context } = delivery;
  const { channel, to, accountId, threadId } = context;
  const last = { lastChannel: channel, lastTo: to, lastAccountId: accountId, lastThreadId: threadId };
  const fields = { channel, origin, route, deliveryContext: context, ...last };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
