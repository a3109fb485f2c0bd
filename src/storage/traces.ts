import { type LogOrigin, originOf } from "../store/log-origin.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { LogInfo, LogQuery, RowQuery, Storage } from "./storage.js";
import { textsOf } from "./texts-of.js";

const PAGE = 200;

/** The rows that a query finds, a page at a time. */
export async function* rowsFound(
  storage: Storage,
  { tags, after, limit = PAGE }: RowQuery,
): AsyncGenerator<[key: string, row: SessionEntry], void> {
  for (;;) {
    const page = await storage.findRows({ tags, after, limit });
    yield* page;
    const last = page[limit - 1];
    if (!last) return;
    after = { key: last[0], updatedAt: last[1].updatedAt };
  }
}

export async function* logsFound(storage: Storage, query: Pick<LogQuery, "tag" | "prefix">): AsyncGenerator<string> {
  let page: LogInfo[] = [];
  do {
    page = await storage.findLogs({ ...query, limit: PAGE, after: page.at(-1)?.name });
    for (const { name } of page) yield name;
  } while (page.length === PAGE);
}

export async function originOfLog(storage: Storage, name: string): Promise<LogOrigin> {
  for await (const line of textsOf(storage, name)) return originOf(line);
  return originOf("");
}

/** Whether a transcript is there, archived or not. A reset or a deletion leaves one, and an erasure does not. */
export async function hasLeftTrace(storage: Storage, log: string): Promise<boolean> {
  return (await storage.statLog(log)) !== undefined || (await storage.findLogs({ prefix: log, limit: 1 })).length > 0;
}
