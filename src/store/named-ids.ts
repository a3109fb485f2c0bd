import { isObject } from "../shared/json.js";
import type { SessionEntry } from "./session-entry.js";

const fieldOf = (value: unknown, name: string): unknown => (isObject(value) ? value[name] : undefined);

/** The row's own spelling of `id`. An address may wrap the id, as `slack:channel:C1` and `telegram:-1:topic:5` do. */
export function spellingIn(fields: unknown[], id: string): string | undefined {
  const folded = id.toLowerCase();
  const width = id.split(":").length;
  for (const field of fields) {
    if (typeof field !== "string" && typeof field !== "number") continue;
    const parts = String(field).split(":");
    // From the end, where the id is: the peer `USER` is not named by the prefix of `user:USER`.
    for (let start = Math.min(parts.length - width, 3); start >= 0; start--) {
      const spelling = parts.slice(start, start + width).join(":");
      if (spelling.toLowerCase() === folded) return spelling;
    }
  }
  return undefined;
}

/** `groupId` is no evidence: it may be lowercased like the key. */
export function chatFields({ origin, deliveryContext, lastTo, route }: Partial<SessionEntry>): unknown[] {
  const native = [origin?.nativeDirectUserId, origin?.nativeChannelId];
  return [...native, origin?.from, origin?.to, deliveryContext?.to, lastTo, fieldOf(fieldOf(route, "target"), "to")];
}

export function threadFields({ origin, deliveryContext, lastThreadId, route }: Partial<SessionEntry>): unknown[] {
  return [origin?.threadId, deliveryContext?.threadId, lastThreadId, fieldOf(fieldOf(route, "thread"), "id")];
}
