import { escapeId } from "../store/key-segment.js";
import type { SessionEntry } from "../store/session-entry.js";
import { accountNamedBy, accountOf, DEFAULT_ACCOUNT } from "./account.js";
import type { Address } from "./target.js";

/**
 * Where several chats share one session, a message id and a peer's id mean something only within their own chat.
 * `plainAccount` is the account whose name is left out.
 */
export function chatOf(address: Address, plainAccount: string = DEFAULT_ACCOUNT): string | undefined {
  const { route, identity, sharesAccounts } = address;
  if (!route || !(identity || sharesAccounts)) return undefined;
  const account = sharesAccounts && accountOf(route) !== plainAccount ? `@${escapeId(accountOf(route))}` : "";
  return `${route.channel}${account}:${route.id}`;
}

/** Whose the ids without an account are, in a session that accounts share. A row stored with such ids keeps them so. */
export function plainIdAccountOf(row: SessionEntry | undefined): string {
  return typeof row?.plainIdAccount === "string" ? row.plainIdAccount : accountNamedBy(row ?? {});
}

export function storedMessageId(address: Address, row: SessionEntry | undefined, messageId: string): string {
  const chat = chatOf(address, address.sharesAccounts ? plainIdAccountOf(row) : undefined);
  return chat ? `${chat}:${messageId}` : messageId;
}
