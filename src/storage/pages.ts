import { yieldToLoop } from "../shared/platform/event-loop.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { LogInfo, LogQuery, RowQuery, Storage } from "./storage.js";

type Found = [key: string, row: SessionEntry];

const ROWS_PER_PAGE = 500;
const LOGS_PER_PAGE = 1000;

async function* rowPages(storage: Storage, tags: RowQuery["tags"]): AsyncGenerator<[RowQuery, Found[]]> {
  let query: RowQuery = { tags, limit: ROWS_PER_PAGE };
  for (;;) {
    const page = await storage.findRows(query);
    yield [query, page];
    const last = page[ROWS_PER_PAGE - 1];
    if (!last) return;
    query = { ...query, after: { key: last[0], updatedAt: last[1].updatedAt } };
    // Some storages are synchronous underneath, so a long walk has to make way for turns.
    await yieldToLoop();
  }
}

/** Newest first, a page in memory at a time. A row that is updated meanwhile may be missed. */
export async function* eachRow(storage: Storage, tags?: RowQuery["tags"]): AsyncGenerator<Found> {
  for await (const [, page] of rowPages(storage, tags)) yield* page;
}

/** A storage pages one way only, so this finds where the pages begin and reads them again. A row may come twice. */
export async function* eachRowOldestFirst(storage: Storage, tags?: RowQuery["tags"]): AsyncGenerator<Found> {
  const queries: RowQuery[] = [];
  for await (const [query] of rowPages(storage, tags)) queries.push(query);
  for (const query of queries.reverse()) yield* (await storage.findRows(query)).toReversed();
}

export async function* eachLog(
  storage: Storage,
  query: Pick<LogQuery, "tag" | "prefix"> = {},
): AsyncGenerator<LogInfo> {
  for (let after: string | undefined; ; await yieldToLoop()) {
    const page = await storage.findLogs({ ...query, after, limit: LOGS_PER_PAGE });
    yield* page;
    after = page[LOGS_PER_PAGE - 1]?.name;
    if (after === undefined) return;
  }
}
