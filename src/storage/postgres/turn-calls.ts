import { parseRow } from "../sql/row-json.js";
import { decodeText } from "../sql/text.js";
import type { LogInfo, Snapshot, Storage } from "../storage.js";
import type { Database } from "./database.js";
import { type Locks, tokenOf } from "./locks.js";
import { appendValues } from "./logs.js";
import { swapValues } from "./rows.js";

const TAKE_AND_READ = "SELECT * FROM threadkeep_take_and_read($1, $2, $3, $4, $5, $6, $7)";

interface Found {
  entry: string | null;
  info: string | null;
  tail: string | null;
}

function snapshotOf(key: string, { entry, info, tail }: Found): Snapshot {
  const lines: Array<[start: number, line: string]> | undefined = tail ? JSON.parse(tail) : undefined;
  return {
    row: entry === null ? undefined : parseRow(key, entry),
    log: info ? JSON.parse(info) : undefined,
    tail: lines?.map(([position, line]) => ({ text: decodeText(line), position })),
  };
}

/** The calls that save a turn round trips. */
export function turnCalls(
  database: Database,
  locks: Locks,
  agent: string,
): Pick<Storage, "lockAndRead" | "swapRowAndAppend"> {
  return {
    async lockAndRead(key, known, options) {
      const values = [known?.name ?? null, known?.version ?? null];
      const [lock, found] = await locks.acquireWith<Found>(TAKE_AND_READ, values, key, options);
      try {
        return [lock, snapshotOf(key, found)];
      } catch (error) {
        await lock.release();
        throw error;
      }
    },

    async swapRowAndAppend(swap, name, lines, options) {
      const values = [...swapValues(agent, swap), ...appendValues(agent, name, lines, options)];
      const info = await database.writeOnce<LogInfo | null>(tokenOf(options), "threadkeep_swap_row_and_append", values);
      return info ? { ...info, name } : undefined;
    },
  };
}
