import { byteLength } from "../../shared/platform/bytes.js";
import { checkLogName } from "../files/names.js";
import { goneWhileRead } from "../sql/errors.js";
import { decodeText } from "../sql/text.js";
import type { LogLine } from "../storage.js";
import type { Database } from "./database.js";

const LARGEST_BATCH_BYTES = 1024 * 1024;
const NEXT_START = "(SELECT min(start) FROM threadkeep_lines WHERE log = logs.id AND start > $2)";

/** Each takes the lines that start within $3 bytes of the first one past the position $2. */
const DIRECTIONS = {
  // Most forward reads want only the header.
  forward: {
    firstBatchBytes: 4096,
    // Only the last line in range can be longer than the range. It waits for the next batch, which may never be wanted.
    range: `start > $2 AND start < ${NEXT_START} + $3 AND (octet_length(line) <= $3 OR start = ${NEXT_START})`,
    order: "ASC",
  },
  backward: {
    firstBatchBytes: 64 * 1024,
    range: "start < $2 AND start > (SELECT max(start) FROM threadkeep_lines WHERE log = logs.id AND start < $2) - $3",
    order: "DESC",
  },
};

interface Found {
  id: string;
  bytes: string;
  start: string | null;
  line: string | null;
}

/** One query for each batch, so no connection is held while the caller works. It follows a log that is renamed. */
export async function* readLines(
  database: Database,
  { agent, name }: { agent: string; name: string },
  direction: keyof typeof DIRECTIONS,
  from: number,
): AsyncGenerator<LogLine[]> {
  checkLogName(name);
  const { firstBatchBytes, range, order } = DIRECTIONS[direction];
  let id: string | undefined;
  let end = Infinity;
  for (let past = from, size = firstBatchBytes; ; size = Math.min(LARGEST_BATCH_BYTES, size * 4)) {
    // OFFSET 0 keeps the range an index scan; merged into the join, it would be tested on every line of the log.
    const found: Found[] = await database.read<Found>(
      `SELECT id::text, bytes::text, lines.start::text, line FROM threadkeep_logs AS logs
       LEFT JOIN LATERAL (SELECT start, line FROM threadkeep_lines WHERE log = logs.id AND ${range} OFFSET 0) AS lines ON true
       WHERE agent = $1 AND ${id ? "id" : "name"} = $4 ORDER BY lines.start ${order}`,
      [agent, past, size, id ?? name],
    );
    const last = found.at(-1);
    if (id && !last) throw goneWhileRead(name);
    if (!last?.line) return;
    yield found.map(({ start, line }) => ({ text: decodeText(line ?? ""), position: Number(start) }));
    id = last.id;
    past = Number(last.start);
    end = Math.min(end, Number(last.bytes));
    if (direction === "forward" ? past + byteLength(last.line) + 1 >= end : past === 0) return;
  }
}
