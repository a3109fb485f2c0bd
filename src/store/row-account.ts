import { isObject } from "../shared/json.js";
import { isGroupChat, parseSessionKey } from "./parse-key.js";
import type { SessionEntry } from "./session-entry.js";

/** The account of a route or a row that names none. */
export const DEFAULT_ACCOUNT = "default";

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
