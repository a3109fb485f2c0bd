import { sumOf } from "../../shared/numbers.js";
import { eachRow } from "../../storage/pages.js";
import { TAG } from "../../store/tags.js";
import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { counted, formatCount, print, printJson, safeLine } from "../shared/output.js";
import { type Store, withStores } from "../shared/stores.js";
import { type ListedSession, listedSession, newestFirst, sessionTable } from "./rows.js";

interface ListOptions extends StoreOptions {
  active?: number;
  owner?: string;
  limit?: number | "all";
  verbose?: boolean;
}

/** The first `limit` of a store's sessions that the options select, and how many those are in all. */
async function newestOf(
  store: Store,
  { active, owner }: ListOptions,
  limit: number | undefined,
  now: number,
): Promise<{ newest: ListedSession[]; count: number }> {
  const { storage } = store;
  const tags = owner === undefined ? [] : [TAG.owner(owner)];
  if (active === undefined) {
    const newest = (await storage.findRows({ tags, limit })).map((found) => listedSession(store, found, now));
    return { newest, count: newest.length === limit ? await storage.countRows({ tags }) : newest.length };
  }
  const newest: ListedSession[] = [];
  let count = 0;
  for await (const found of eachRow(storage, tags)) {
    const { updatedAt } = found[1];
    if (!Number.isFinite(updatedAt)) continue;
    if (now - updatedAt > active * 60_000) break;
    if (++count <= (limit ?? Infinity)) newest.push(listedSession(store, found, now));
  }
  return { newest, count };
}

export function listSessions(io: Io, options: ListOptions): Promise<void> {
  const { active, limit = 100, allAgents } = options;
  return withStores(io, options, async (stores) => {
    const now = Date.now();
    const most = limit === "all" ? undefined : limit;
    const found = await Promise.all(stores.map((store) => newestOf(store, options, most, now)));
    const sessions = found
      .flatMap(({ newest }) => newest)
      .sort(newestFirst)
      .slice(0, most);
    const total = sumOf(found, ({ count }) => count);
    const hasMore = sessions.length < total;
    const path = allAgents ? null : stores[0]?.path;
    if (options.json) {
      return printJson(io, {
        path,
        ...(allAgents && { allAgents, stores: stores.map(({ agentId, path }) => ({ agentId, path })) }),
        count: sessions.length,
        totalCount: total,
        limitApplied: limit === "all" ? null : limit,
        hasMore,
        activeMinutes: active ?? null,
        sessions,
      });
    }
    const whose = options.owner === undefined ? "" : ` of ${safeLine(options.owner)}`;
    const recently = active === undefined ? "" : ` active in the last ${counted(active, "minute")}`;
    print(
      io,
      `${counted(total, "session")}${whose}${recently} in ${safeLine(path ?? counted(stores.length, "store"))}`,
    );
    if (sessions.length > 0) print(io, "", sessionTable(sessions, options));
    if (hasMore) print(io, "", `${formatCount(total - sessions.length)} more. Add --limit all to see them.`);
  });
}
