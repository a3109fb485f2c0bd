import { byBytes } from "../../shared/bytes.js";
import { hashOf } from "../../shared/hash.js";
import { numberOrZero } from "../../shared/numbers.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { logTags, rowTags } from "../../store/tags.js";
import { parseRow } from "../sql/row-json.js";
import { decodeText } from "../sql/text.js";
import type { LogInfo, Storage } from "../storage.js";
import type { Database } from "./database.js";
import { type IndexKind, IndexReader, type Item } from "./index-reader.js";

type Queries = Pick<Storage, "findRows" | "countRows" | "findLogs">;

interface Place {
  at: number;
  keyHash: string;
}

/** Before every row, since a hash is hexadecimal. */
const TOP: Place = { at: Infinity, keyHash: "g" };

const newestFirst = (a: Place, b: Place): number => b.at - a.at || byBytes(b.keyHash, a.keyHash);
const sqlLimit = (limit: number | undefined): number | null => (Number.isSafeInteger(limit) ? Number(limit) : null);

function rowOf({ head, body }: Item): [key: string, row: SessionEntry] {
  const key = decodeText(head);
  return [key, parseRow(key, body)];
}

const ROWS: IndexKind = {
  name: "rows",
  jobs: ["rows"],
  describe(item) {
    const [key, row] = rowOf(item);
    return { tags: rowTags(key, row), updatedAt: numberOrZero(row.updatedAt) };
  },
};

const LOGS: IndexKind = {
  name: "logs",
  // Whoever erases logs finds them first, and by then no receipt may name them.
  jobs: ["logs", "receipts"],
  describe: ({ head }) => ({ tags: logTags(decodeText(head)) }),
};

/** Rows of the same time are in the order of their keys' hashes, and logs in that of their names' bytes. */
export function databaseQueries(database: Database, agent: string): Queries {
  const rows = new IndexReader(database, agent, ROWS);
  const logs = new IndexReader(database, agent, LOGS);
  return {
    async findRows({ tags = [], limit, after }) {
      const from = after ? { at: numberOrZero(after.updatedAt) || 0, keyHash: hashOf(after.key) } : TOP;
      const { indexed, others } = await rows.find(tags, [false, from.at, from.keyHash, sqlLimit(limit)]);
      return [...indexed, ...others]
        .map((item) => {
          const pair = rowOf(item);
          return { at: numberOrZero(pair[1].updatedAt), keyHash: item.id, pair };
        })
        .filter((place) => newestFirst(from, place) < 0)
        .sort(newestFirst)
        .slice(0, limit)
        .map(({ pair }) => pair);
    },

    async countRows({ tags = [] }) {
      const { indexed, others } = await rows.find(tags, [true, null, null, null]);
      return Number(indexed[0]?.body ?? 0) + others.length;
    },

    async findLogs({ tag, prefix = "", limit, after = "" }) {
      // No name holds NUL, which PostgreSQL refuses, and it sorts before all that a name can hold.
      if (prefix.includes("\0")) return [];
      const [from = ""] = after.split("\0", 1);
      const { indexed, others } = await logs.find(tag === undefined ? [] : [tag], [prefix, from, sqlLimit(limit)]);
      return [...indexed, ...others]
        .filter(({ id }) => id.startsWith(prefix) && byBytes(id, from) > 0)
        .sort((a, b) => byBytes(a.id, b.id))
        .slice(0, limit)
        .map(({ body }): LogInfo => JSON.parse(body));
    },
  };
}
