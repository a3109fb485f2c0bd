import { APART, escapeName } from "./key-segment.js";
import { chatFields, spellingIn } from "./named-ids.js";
import { isGroupChat, type ParsedKey, parseSessionKey } from "./parse-key.js";
import { accountBehind, DEFAULT_ACCOUNT } from "./row-account.js";
import type { SessionEntry } from "./session-entry.js";

// An owner is a host's user id, a linked person's name, or a peer: `telegram:42`, `telegram/work:42` on the account
// `work`, and `direct:42` where all channels share the chat. A peer chooses only what follows the colon.

type Fields = Partial<SessionEntry>;
/** Whether `identityLinks` has this name. */
export type IsLinked = (name: string) => boolean;

export const textOrNone = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const segment = (name: string): string => escapeName(name).replaceAll("/", "%2F");

function peerOwner(key: string, { channel, account, id = "" }: ParsedKey, row: Fields, isLinked?: IsLinked): string {
  const spelt = spellingIn(chatFields(row), id);
  if (channel !== undefined) {
    const through = account ?? accountBehind(key, row) ?? DEFAULT_ACCOUNT;
    return `${segment(channel)}${through === DEFAULT_ACCOUNT ? "" : `/${segment(through)}`}:${spelt ?? id}`;
  }
  // A key without a channel is a linked person's, or a peer's under the scope `per-peer`.
  const namesAnotherId = spelt === undefined && row.origin?.from !== undefined;
  const isName = account !== undefined || (!key.includes(`:direct:${APART}`) && (isLinked?.(id) ?? namesAnotherId));
  return isName ? id : `direct:${spelt ?? id}`;
}

/** Whether a key leaves open whose it is, so that it belongs to whoever has the chat that it was made from. */
export function inheritsOwner(key: string): boolean {
  const { kind, owner } = parseSessionKey(key);
  return owner === undefined && kind !== "direct" && kind !== "main" && !isGroupChat(kind);
}

/** The key that a row was forked or spawned from. */
export function parentOf(row: Fields | undefined): string | undefined {
  return textOrNone(row?.parentSessionKey) ?? textOrNone(row?.spawnedBy);
}

/** Whose a chat is. A row that does not say, as one from OpenClaw, is judged by its key, its route and its parent. */
export function ownerOf(key: string, row: Fields = {}, isLinked?: IsLinked): string | undefined {
  if (typeof row.owner === "string") return row.owner;
  const parsed = parseSessionKey(key);
  if (parsed.kind === "direct") return peerOwner(key, parsed, row, isLinked);
  if (!inheritsOwner(key)) return parsed.owner;
  const parent = parsed.spawnedBy ?? parentOf(row);
  return parent === undefined ? undefined : ownerOf(parent, {}, isLinked);
}
