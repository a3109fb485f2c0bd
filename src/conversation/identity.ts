import { accountBehind } from "../routing/account.js";
import { ownerFields } from "../routing/route-fields.js";
import { inheritsOwner, ownerOf, parentOf } from "../store/owner.js";
import type { SessionEntry } from "../store/session-entry.js";
import { type Header, newHeader } from "../transcript/entry.js";
import type { Environment } from "./environment.js";

interface Keyed {
  env: Environment;
  key: string;
  descent: Partial<SessionEntry> | undefined;
}

/** What shows whose a new session's row is. */
export function firstFields({ env, key, descent }: Keyed, previous?: SessionEntry): Partial<SessionEntry> {
  return { ...ownerFields(key, previous, env.isLinked), ...(!previous && descent) };
}

/** A transcript outlasts its row, so its header must also show whose it is. */
export function headerOf({ env, key }: Keyed, sessionId: string, row: Partial<SessionEntry> | undefined): Header {
  const account = accountBehind(key, row);
  const header = newHeader(sessionId, new Date(env.now()).toISOString(), env.cwd(), key, account);
  const owner = ownerOf(key, row, env.isLinked);
  const parent = inheritsOwner(key) ? parentOf(row) : undefined;
  const isShown = owner === ownerOf(key, { lastAccountId: account });
  return { ...header, threadkeep: { key, account, ...(!isShown && { owner }), ...(parent && { parent }) } };
}
