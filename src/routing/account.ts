import { isObject } from "../shared/json.js";
import { isGroupChat, parseSessionKey } from "../store/parse-key.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { InboundRoute } from "./target.js";

/** The account of a route or a row that names none. */
export const DEFAULT_ACCOUNT = "default";

/** Stands on a rebuilt row whose account nothing records, so that no route takes it up. */
export const UNKNOWN_ACCOUNT = "(unknown)";

export function accountOf(route: InboundRoute): string {
  return route.account ?? DEFAULT_ACCOUNT;
}

/** The account that a row's last message came through. `origin` is first, as OpenClaw respells the name in the others. */
export function accountNamedBy({ origin, deliveryContext, lastAccountId, route }: Partial<SessionEntry>): string {
  const names = [origin?.accountId, deliveryContext?.accountId, lastAccountId, isObject(route) && route.accountId];
  const name = names.find((one): one is string => typeof one === "string" && one.trim() !== "");
  return name?.trim().toLowerCase() ?? DEFAULT_ACCOUNT;
}

/** The account that a chat's row belongs to, if its key names none. */
export function accountBehind(key: string, row: Partial<SessionEntry> | undefined): string | undefined {
  const { kind, account } = parseSessionKey(key);
  if (account !== undefined || (kind !== "direct" && !isGroupChat(kind))) return undefined;
  return accountNamedBy(row ?? {});
}

/** The same, unless it is the default account, whose key that is. */
export function accountMissingFrom(key: string, row: Partial<SessionEntry> | undefined): string | undefined {
  const named = accountBehind(key, row);
  return named === DEFAULT_ACCOUNT ? undefined : named;
}
