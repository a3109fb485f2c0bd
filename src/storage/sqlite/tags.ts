import { hashOf } from "../../shared/hash.js";
import { TAGS_VERSION } from "../../store/tags.js";
import type { Database } from "./database.js";
import type { Sql } from "./sql.js";

const RETAGGED_AT_ONCE = 200;

/** What stands for a key or a tag in an index. It is short, is one agent's alone, and holds nobody's name. */
export const digest = (agent: string, text: string): string => hashOf(`${agent}\n${text}`);

/** Runs a query once all that an earlier release tagged in `table` has been tagged again. */
export async function readTagged<T>(
  database: Database,
  { agent, table, retag }: { agent: string; table: string; retag: (sql: Sql, id: number) => void },
  query: (sql: Sql) => T,
): Promise<T | undefined> {
  const outdated = (sql: Sql): Array<{ id: number }> =>
    sql.all(
      `SELECT id FROM ${table} WHERE agent = ? AND tags_version < ? LIMIT ${RETAGGED_AT_ONCE}`,
      agent,
      TAGS_VERSION,
    );
  for (;;) {
    const found = await database.read((sql) => (outdated(sql).length > 0 ? "outdated" : { result: query(sql) }));
    if (found !== "outdated") return found?.result;
    await database.write(
      (sql) => {
        for (const { id } of outdated(sql)) retag(sql, id);
      },
      { isFleeting: true },
    );
  }
}
