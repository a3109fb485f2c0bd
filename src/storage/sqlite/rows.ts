import { numberOrZero } from "../../shared/numbers.js";
import { parseRow, serialiseRow } from "../sql/row-json.js";
import type { Storage } from "../storage.js";
import {
  deleteRow,
  KEYED_ROW,
  type KeyedRow,
  pairOf,
  retagRow,
  rowTagDigest,
  storedRow,
  storeRow,
} from "./row-table.js";
import type { Sql } from "./sql.js";
import type { Store } from "./store.js";
import { digest, readTagged } from "./tags.js";
import { textIn } from "./texts.js";

type Rows = Pick<Storage, "getRow" | "listRows" | "findRows" | "countRows" | "updateRow">;

/** How far a tag's rows are counted to find the rarest of several. */
const SAMPLE = 2000;

/** The SQL for the index entries of the rows that have every tag. It walks the rarest tag's, and looks up the others. */
function having(sql: Sql, agent: string, tags: readonly string[] = []): { where: string; values: string[] } {
  const digests = (tags.length > 0 ? [...new Set(tags)] : [undefined]).map((tag) => rowTagDigest(agent, tag));
  const sample = `SELECT count(*) AS count FROM (SELECT 1 FROM threadkeep_row_tags WHERE tag = ? LIMIT ${SAMPLE})`;
  const values = digests
    .map((tag) => ({ tag, count: digests.length > 1 ? sql.one<{ count: number }>(sample, tag).count : 0 }))
    .sort((a, b) => a.count - b.count)
    .map(({ tag }) => tag);
  const also = ` AND EXISTS (SELECT 1 FROM threadkeep_row_tags
    WHERE tag = ? AND updated_at = tags.updated_at AND key_hash = tags.key_hash)`;
  return { where: `WHERE tags.tag = ?${also.repeat(values.length - 1)}`, values };
}

export function sqliteRows(store: Store, agent: string): Rows {
  const { database } = store;
  const tagged = { agent, table: "threadkeep_rows", retag: (sql: Sql, id: number) => retagRow(sql, agent, id) };

  return {
    getRow: (key) =>
      database.read((sql) => {
        const found = storedRow(sql, agent, key);
        return found && parseRow(key, textIn(sql, found.body));
      }),

    async listRows() {
      const text = `SELECT ${KEYED_ROW} FROM threadkeep_rows AS rows WHERE agent = ? ORDER BY id`;
      return (await database.read((sql) => sql.all<KeyedRow>(text, agent).map((row) => pairOf(sql, row)))) ?? [];
    },

    async findRows({ tags, limit = Infinity, after }) {
      const place = after ? [numberOrZero(after.updatedAt) || 0, digest(agent, after.key)] : [];
      const found = await readTagged(database, tagged, (sql) => {
        const { where, values } = having(sql, agent, tags);
        const text = `SELECT ${KEYED_ROW} FROM threadkeep_row_tags AS tags CROSS JOIN threadkeep_rows AS rows USING (key_hash)
          ${where} ${after ? "AND (tags.updated_at, tags.key_hash) < (?, ?)" : ""}
          ORDER BY tags.updated_at DESC, tags.key_hash DESC LIMIT ?`;
        return sql
          .all<KeyedRow>(text, ...values, ...place, Math.min(limit, Number.MAX_SAFE_INTEGER))
          .map((row) => pairOf(sql, row));
      });
      return found ?? [];
    },

    async countRows({ tags }) {
      const found = await readTagged(database, tagged, (sql) => {
        const { where, values } = having(sql, agent, tags);
        return sql.one<{ count: number }>(
          `SELECT count(*) AS count FROM threadkeep_row_tags AS tags ${where}`,
          ...values,
        );
      });
      return found?.count ?? 0;
    },

    updateRow: (key, change, options) =>
      store.change(options, (sql) => {
        const old = storedRow(sql, agent, key);
        const before = old && textIn(sql, old.body);
        const changed = change(before === undefined ? undefined : parseRow(key, before));
        if (changed === undefined) {
          if (old) deleteRow(sql, old);
          return undefined;
        }
        const entry = serialiseRow(key, changed);
        const row = parseRow(key, entry);
        if (entry !== before) storeRow(sql, agent, key, row, entry, old);
        return row;
      }),
  };
}
