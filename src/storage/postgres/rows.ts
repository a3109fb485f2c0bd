import { randomUUID } from "node:crypto";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { hashOf } from "../../shared/hash.js";
import { isObject } from "../../shared/json.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { unstorableRow } from "../rules.js";
import type { Storage } from "../storage.js";
import type { Database } from "./database.js";
import { tokenOf } from "./locks.js";
import { BEGIN } from "./migrate.js";
import { tagRow } from "./tagging.js";
import { decodeText, encodeText, literal } from "./text.js";

type Rows = Pick<Storage, "getRow" | "listRows" | "updateRow">;

function checked(row: unknown): SessionEntry {
  if (isObject(row) && typeof row.sessionId === "string") return row as SessionEntry;
  throw new Error("it must be an object with a sessionId");
}

export function parse(key: string, entry: string): SessionEntry {
  try {
    return checked(JSON.parse(entry));
  } catch (cause) {
    const message = `The row ${JSON.stringify(key)} in threadkeep_rows cannot be read: ${messageOf(cause)}. Repair or delete it.`;
    throw new ThreadkeepError("STORE_CORRUPT", message, { cause });
  }
}

function serialise(key: string, row: unknown): string {
  try {
    return JSON.stringify(checked(row));
  } catch (cause) {
    throw unstorableRow(key, cause);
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
      return found && parse(key, found.entry);
    },

    async listRows() {
      const found = await database.read<{ key: string; entry: string }>(
        "SELECT key, entry FROM threadkeep_rows WHERE agent = $1 ORDER BY ordinal",
        [agent],
      );
      return found.map(({ key, entry }) => [decodeText(key), parse(key, entry)]);
    },

    /** One transaction in two round trips: lock and read, then write and commit. */
    async updateRow(key, change, options) {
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
          : `${tagRow(agent, key, parse(key, entry))};
             INSERT INTO threadkeep_rows (agent, key_hash, key, entry) VALUES (${id}, ${literal(encodeText(key))}, ${literal(entry)})
             ON CONFLICT (agent, key_hash) DO UPDATE SET entry = excluded.entry`;

      let after: string | undefined;
      await database.change(async (query) => {
        const [found] = await query<{ entry: string | null; receipt: string | null }>(open);
        // An earlier attempt was committed, and only its answer was lost.
        if (found?.receipt) return query("COMMIT");
        options?.signal?.throwIfAborted();
        const before = found?.entry ?? undefined;
        const row = change(before === undefined ? undefined : parse(key, before));
        after = row === undefined ? undefined : serialise(key, row);
        return query(after === before ? "COMMIT" : `${store(after)}; SELECT threadkeep_finish(${write}, NULL); COMMIT`);
      }, options?.signal);
      return after === undefined ? undefined : parse(key, after);
    },
  };
}
