import type { Sql } from "./sql.js";

// When SQLite rebalances a table it leaves copies of the records that it moved, which `secure_delete` never clears.
// So what people wrote is in one table that is never rebalanced: records are added at its end, are overwritten at
// the same size, and are blanked for reuse rather than deleted.

const LINE_FEED = 10;
const SMALLEST = 64;

/** Four sizes to each doubling, so that a blank soon finds a use and under a fifth of a record is padding. */
function sizeFor(bytes: number): number {
  if (bytes <= SMALLEST) return SMALLEST;
  const step = 2 ** (29 - Math.clz32(bytes));
  return Math.ceil(bytes / step) * step;
}

/** Stores well-formed text without a line feed, and gives its id. */
export function storeText(sql: Sql, text: string): number {
  const body = Buffer.alloc(sizeFor(Buffer.byteLength(text)), LINE_FEED);
  body.write(text);
  const blank = sql.get<{ text: number }>("SELECT text FROM threadkeep_blanks WHERE size = ? LIMIT 1", body.length);
  if (!blank) return sql.one<{ id: number }>("INSERT INTO threadkeep_texts (body) VALUES (?) RETURNING id", body).id;
  sql.run("DELETE FROM threadkeep_blanks WHERE size = ? AND text = ?", body.length, blank.text);
  sql.run("UPDATE threadkeep_texts SET body = ? WHERE id = ?", body, blank.text);
  return blank.text;
}

export function blankText(sql: Sql, id: number): void {
  sql.run("INSERT INTO threadkeep_blanks SELECT length(body), id FROM threadkeep_texts WHERE id = ?", id);
  sql.run("UPDATE threadkeep_texts SET body = zeroblob(length(body)) WHERE id = ?", id);
}

/** SQL for the record whose id is in `column`. */
export const bodyOf = (column: string): string => `(SELECT body FROM threadkeep_texts WHERE id = ${column})`;

export function textIn(body: Uint8Array): string {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const end = bytes.indexOf(LINE_FEED);
  return bytes.toString("utf8", 0, end < 0 ? bytes.length : end);
}
