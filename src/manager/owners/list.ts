import type { Id } from "../../routing/target.js";
import { copyJson } from "../../shared/json.js";
import { ownerOf } from "../../store/owner.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import type { Runtime } from "../core/runtime.js";
import type { Abortable } from "../core/session.js";
import { waitingKeys } from "../turn/waiting.js";
import { readOwner } from "./subject.js";

/** Filters and pages `sessions.list`. */
export interface ListOptions extends Abortable {
  /** Only this person's. */
  owner?: Id;
  /** Only those with work that nobody is doing or, if false, only the others. */
  waiting?: boolean;
  limit?: number;
  /** The last row of the previous page. */
  after?: { key: string; updatedAt: number };
}

/** Rows that only look as if they wait are passed over, so a short page must not mean a query for each. */
const LEAST_CANDIDATES = 50;

export async function listSessions(
  runtime: Runtime,
  options: ListOptions,
): Promise<Array<SessionEntry & { key: string }>> {
  const { waiting, signal, limit: most = Infinity } = options;
  const tags = [
    ...("owner" in options ? [TAG.owner(readOwner(options.owner))] : []),
    ...(waiting ? [TAG.pending] : []),
  ];
  const limit = most === Infinity ? undefined : Math.max(most, waiting === undefined ? 0 : LEAST_CANDIDATES);
  const listed: Array<SessionEntry & { key: string }> = [];
  let after = options.after && { key: options.after.key, updatedAt: options.after.updatedAt };
  do {
    signal?.throwIfAborted();
    const page = await runtime.storage.findRows({ tags, limit, after });
    const keys = waiting === undefined ? undefined : await waitingKeys(runtime, page, signal);
    for (const [key, row] of page) {
      const owner = ownerOf(key, row);
      if (keys?.has(key) === waiting) listed.push({ ...copyJson(row), ...(owner !== undefined && { owner }), key });
    }
    const last = limit === undefined ? undefined : page[limit - 1];
    after = last && { key: last[0], updatedAt: last[1].updatedAt };
  } while (after && listed.length < most);
  return listed.slice(0, most);
}
