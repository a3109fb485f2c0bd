import { hashOf } from "../../shared/hash.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { parseRow, serialiseRow } from "../sql/row-json.js";
import { decodeText, encodeText } from "../sql/text.js";
import type { RowChange, RowSwap, Storage } from "../storage.js";
import type { Database } from "./database.js";
import { literal } from "./literal.js";
import { tokenOf } from "./locks.js";
import { BEGIN } from "./migrate.js";
import { rowTagValues, tagRow } from "./tagging.js";

type Rows = Pick<Storage, "getRow" | "listRows" | "updateRow">;

/** The arguments of `threadkeep_swap_row`. A row that was laid out by hand never matches, until it is next written. */
export function swapValues(agent: string, { key, from, to }: RowSwap): unknown[] {
  const entry = serialiseRow(key, to);
  return [agent, hashOf(key), serialiseRow(key, from), entry, ...rowTagValues(agent, key, parseRow(key, entry))];
}

/** The swap that a change makes of a row that may be out of date. Whatever else it does needs the current row. */
function swapOf(key: string, from: SessionEntry, change: RowChange): RowSwap | undefined {
  try {
    const to = change(from);
    return to && to !== from ? { key, from, to } : undefined;
  } catch {
    return undefined;
  }
}

/** Rows are JSON in a text column, since jsonb refuses NUL and reorders fields. Keys of any length are found by hash. */
export function databaseRows(database: Database, agent: string): Rows {
  return {
    async getRow(key) {
      const [found] = await database.read<{ entry: string }>(
        "SELECT entry FROM threadkeep_rows WHERE agent = $1 AND key_hash = $2",
        [agent, hashOf(key)],
      );
      return found && parseRow(key, found.entry);
    },

    async listRows() {
      const found = await database.read<{ key: string; entry: string }>(
        "SELECT key, entry FROM threadkeep_rows WHERE agent = $1 ORDER BY ordinal",
        [agent],
      );
      return found.map(({ key, entry }) => [decodeText(key), parseRow(key, entry)]);
    },

    /** One round trip if the row is as it was last seen. Otherwise a transaction in two: lock and read, then write. */
    async updateRow(key, change, options) {
      options?.signal?.throwIfAborted();
      const swap = options?.lastSeen && swapOf(key, options.lastSeen, change);
      if (swap && (await database.writeOnce(tokenOf(options), "threadkeep_swap_row", swapValues(agent, swap))))
        return parseRow(key, serialiseRow(key, swap.to));

      const write = `'${randomUUID()}'`;
      const id = `${literal(agent)}, '${hashOf(key)}'`;
      const open = `${BEGIN};
        SELECT threadkeep_begin(${write}, ${literal(tokenOf(options))}::uuid);
        SELECT threadkeep_exclude('row', ${id});
        SELECT (SELECT entry FROM threadkeep_rows WHERE (agent, key_hash) = (${id})) AS entry,
          (SELECT result FROM threadkeep_receipts WHERE id = ${write}) AS receipt`;
      const store = (entry: string | undefined): string =>
        entry === undefined
          ? `DELETE FROM threadkeep_rows WHERE (agent, key_hash) = (${id})`
          : `${tagRow(agent, key, parseRow(key, entry))};
             INSERT INTO threadkeep_rows (agent, key_hash, key, entry) VALUES (${id}, ${literal(encodeText(key))}, ${literal(entry)})
             ON CONFLICT (agent, key_hash) DO UPDATE SET entry = excluded.entry`;

      let after: string | undefined;
      await database.change(async (query) => {
        const [found] = await query<{ entry: string | null; receipt: string | null }>(open);
        // An earlier attempt was committed, and only its answer was lost.
        if (found?.receipt) return query("COMMIT");
        options?.signal?.throwIfAborted();
        const before = found?.entry ?? undefined;
        const row = change(before === undefined ? undefined : parseRow(key, before));
        after = row === undefined ? undefined : serialiseRow(key, row);
        return query(after === before ? "COMMIT" : `${store(after)}; SELECT threadkeep_finish(${write}, NULL); COMMIT`);
      }, options?.signal);
      return after === undefined ? undefined : parseRow(key, after);
    },
  };
}
