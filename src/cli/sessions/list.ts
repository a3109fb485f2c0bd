import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { counted, formatCount, print, printJson, safeLine } from "../shared/output.js";
import { withStores } from "../shared/stores.js";
import { newestFirst, sessionsOf, sessionTable } from "./rows.js";

interface ListOptions extends StoreOptions {
  active?: number;
  limit?: number | "all";
  verbose?: boolean;
}

export function listSessions(io: Io, options: ListOptions): Promise<void> {
  const { active, limit = 100, allAgents } = options;
  return withStores(io, options, async (stores) => {
    const now = Date.now();
    const all = (await Promise.all(stores.map((store) => sessionsOf(store, now))))
      .flat()
      .filter(({ ageMs }) => active === undefined || (ageMs !== null && ageMs <= active * 60_000))
      .sort(newestFirst);
    const sessions = limit === "all" ? all : all.slice(0, limit);
    const hasMore = sessions.length < all.length;
    const path = allAgents ? null : stores[0]?.path;
    if (options.json) {
      return printJson(io, {
        path,
        ...(allAgents && { allAgents, stores: stores.map(({ agentId, path }) => ({ agentId, path })) }),
        count: sessions.length,
        totalCount: all.length,
        limitApplied: limit === "all" ? null : limit,
        hasMore,
        activeMinutes: active ?? null,
        sessions,
      });
    }
    const recently = active === undefined ? "" : ` active in the last ${counted(active, "minute")}`;
    print(io, `${counted(all.length, "session")}${recently} in ${safeLine(path ?? counted(stores.length, "store"))}`);
    if (sessions.length > 0) print(io, "", sessionTable(sessions, options));
    if (hasMore) print(io, "", `${formatCount(all.length - sessions.length)} more. Add --limit all to see them.`);
  });
}
