import { accountBehind, DEFAULT_ACCOUNT } from "../store/row-account.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { InboundRoute } from "./target.js";

export { accountBehind, accountNamedBy, DEFAULT_ACCOUNT } from "../store/row-account.js";

/** Stands on a rebuilt row whose account nothing records, so that no route takes it up. */
export const UNKNOWN_ACCOUNT = "(unknown)";

export function accountOf(route: InboundRoute): string {
  return route.account ?? DEFAULT_ACCOUNT;
}

/** The same, unless it is the default account, whose key that is. */
export function accountMissingFrom(key: string, row: Partial<SessionEntry> | undefined): string | undefined {
  const named = accountBehind(key, row);
  return named === DEFAULT_ACCOUNT ? undefined : named;
}
