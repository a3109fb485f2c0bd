import { type IsLinked, ownerOf } from "../store/owner.js";
import { parseSessionKey } from "../store/parse-key.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { Address } from "./target.js";

/**
 * The row fields that a real inbound message sets. The delivery target has three copies, which OpenClaw reconciles,
 * so all are replaced together; a field that is `undefined` clears the last route's value.
 */
export function routeFields({ route, hostId, spellings, identity }: Address): Partial<SessionEntry> {
  // OpenClaw lowercases the key of a row that it updates, and then only this says whose row it is.
  if (hostId !== undefined && spellings.length > 0) return { hostId };
  if (!route) return {};
  const { channel, account: accountId, chatType, id, label, to = id } = route;
  const threadId = route.thread ?? route.topic;
  const isDirect = chatType === "direct";
  return {
    // The row may be under a key that does not show the link.
    ...(identity && { owner: identity.name }),
    chatType,
    channel,
    groupId: isDirect ? undefined : id,
    origin: {
      label,
      provider: channel,
      surface: channel,
      chatType,
      from: isDirect ? `${channel}:${id}` : `${channel}:${chatType}:${id}`,
      to,
      [isDirect ? "nativeDirectUserId" : "nativeChannelId"]: id,
      accountId,
      threadId,
    },
    deliveryContext: { channel, to, accountId, threadId },
    lastChannel: channel,
    lastTo: to,
    lastAccountId: accountId,
    lastThreadId: threadId,
    route: { channel, accountId, target: { to }, thread: threadId === undefined ? undefined : { id: threadId } },
  };
}

/** What a new row needs to show whose it is: the owner, and the exact id should OpenClaw lowercase its key. */
export function ownerFields(key: string, row?: Partial<SessionEntry>, isLinked?: IsLinked): Partial<SessionEntry> {
  const { kind, id } = parseSessionKey(key);
  const owner = ownerOf(key, row, isLinked);
  return { ...(owner !== undefined && { owner }), ...(kind === "chat" && key !== key.toLowerCase() && { hostId: id }) };
}
