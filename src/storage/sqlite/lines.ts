import { encodeUtf8 } from "../../shared/platform/bytes.js";
import { checkLogName } from "../files/names.js";
import { goneWhileRead } from "../sql/errors.js";
import { decodeText } from "../sql/text.js";
import type { LogLine } from "../storage.js";
import type { Database } from "./database.js";
import type { Sql } from "./sql.js";
import { blankText, bodyOf, storeText, textIn } from "./texts.js";

export const BATCH_BYTES = 1024 * 1024;
export const BATCH_LINES = 2000;

const LINES = `SELECT start, ${bodyOf("text")} AS body FROM threadkeep_lines WHERE log = ?`;
/** `batch` takes the lines between two positions, and `next` finds where the first of them starts. */
const DIRECTIONS = {
  // Most forward reads want only the header.
  forward: {
    firstBatchBytes: 4096,
    sign: 1,
    next: "SELECT min(start) AS start FROM threadkeep_lines WHERE log = ? AND start > ?",
    batch: `${LINES} AND start > ? AND start < ? ORDER BY start LIMIT ${BATCH_LINES}`,
  },
  backward: {
    firstBatchBytes: 64 * 1024,
    sign: -1,
    next: "SELECT max(start) AS start FROM threadkeep_lines WHERE log = ? AND start < ?",
    batch: `${LINES} AND start < ? AND start > ? ORDER BY start DESC LIMIT ${BATCH_LINES}`,
  },
};
type Direction = keyof typeof DIRECTIONS;

export const idOfLog = (sql: Sql, agent: string, name: string): number | undefined =>
  sql.get<{ id: number }>("SELECT id FROM threadkeep_logs WHERE agent = ? AND name = ?", agent, name)?.id;

/** Stores encoded lines from the position `start`, and gives the position after them. */
export function storeLines(sql: Sql, log: number, start: number, lines: readonly string[]): number {
  let end = start;
  for (const line of lines) {
    const bytes = encodeUtf8(line);
    sql.run("INSERT INTO threadkeep_lines VALUES (?, ?, ?)", log, end, storeText(sql, bytes));
    end += bytes.length + 1;
  }
  return end;
}

/** The lines that start within `bytes` of the first one past a position. */
export function batchOf(sql: Sql, log: number, direction: Direction, past: number, bytes: number): LogLine[] {
  const { sign, next, batch } = DIRECTIONS[direction];
  const first = sql.one<{ start: number | null }>(next, log, past).start;
  if (first === null) return [];
  return sql
    .all<{ start: number; body: Uint8Array }>(batch, log, past, first + sign * bytes)
    .map(({ start, body }) => ({ text: decodeText(textIn(sql, body)), position: start }));
}

/** One transaction for each batch, so none is open while the caller works. It follows a log that is renamed. */
export async function* readLines(
  database: Database,
  { agent, name }: { agent: string; name: string },
  direction: Direction,
  from: number,
): AsyncGenerator<LogLine[]> {
  checkLogName(name);
  let log: number | undefined;
  let past = from;
  for (let bytes = DIRECTIONS[direction].firstBatchBytes; ; bytes = Math.min(BATCH_BYTES, bytes * 4)) {
    const found = await database.read((sql) => {
      log ??= idOfLog(sql, agent, name);
      if (log === undefined) return undefined;
      if (!sql.get("SELECT 1 FROM threadkeep_logs WHERE id = ? AND name IS NOT NULL", log)) throw goneWhileRead(name);
      const lines = batchOf(sql, log, direction, past, bytes);
      past = lines.at(-1)?.position ?? past;
      return {
        lines,
        hasMore: sql.one<{ start: number | null }>(DIRECTIONS[direction].next, log, past).start !== null,
      };
    });
    if (found?.lines.length) yield found.lines;
    if (!found?.hasMore) return;
  }
}

/** Blanks the first batch of a nameless log's lines, and removes the log with the last of them. */
export function dropSomeOf(sql: Sql, log: number): void {
  const dropped = sql.all<{ start: number; text: number }>(
    `SELECT start, text FROM threadkeep_lines
     WHERE log = ? AND start < (SELECT min(start) FROM threadkeep_lines WHERE log = ?) + ${BATCH_BYTES}
     ORDER BY start LIMIT ${BATCH_LINES}`,
    log,
    log,
  );
  for (const { text } of dropped) blankText(sql, text);
  sql.run("DELETE FROM threadkeep_lines WHERE log = ? AND start <= ?", log, dropped.at(-1)?.start ?? 0);
  // A writer that was only taken for dead must not go on to name what is left.
  sql.run("UPDATE threadkeep_logs SET writer = NULL WHERE id = ?", log);
  if (sql.get("SELECT 1 FROM threadkeep_lines WHERE log = ? LIMIT 1", log)) return;
  sql.run("DELETE FROM threadkeep_log_tags WHERE log = ?", log);
  sql.run("DELETE FROM threadkeep_logs WHERE id = ?", log);
}
