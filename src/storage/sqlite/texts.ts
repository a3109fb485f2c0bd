import { joinBytes } from "../../shared/bytes.js";
import { decodeUtf8, encodeUtf8 } from "../../shared/platform/bytes.js";
import type { Sql } from "./sql.js";

// When SQLite rebalances a table it leaves copies of the records that it moved, which `secure_delete` never clears.
// So what people wrote is in one table that is never rebalanced: records are added at its end, are overwritten at
// the same size, and are blanked for reuse rather than deleted.

const LINE_FEED = 10;
const SMALLEST = 64;
/** A Durable Object takes no record over 2 MB. */
const LARGEST = 1024 * 1024;
const BODY = "SELECT body FROM threadkeep_texts WHERE id = ?";

/** Four sizes to each doubling, so that a blank soon finds a use and under a fifth of a record is padding. */
function sizeFor(bytes: number): number {
  if (bytes <= SMALLEST) return SMALLEST;
  const step = 2 ** (29 - Math.clz32(bytes));
  return Math.ceil(bytes / step) * step;
}

/**
 * Stores UTF-8 that is not empty and has no line feed, and gives its id. A long text is stored in parts, and its own
 * record is a line feed and then their ids.
 */
export function storeText(sql: Sql, bytes: Uint8Array): number {
  if (bytes.length <= LARGEST) return storeRecord(sql, bytes);
  const parts: number[] = [];
  for (let at = 0; at < bytes.length; at += LARGEST) parts.push(storeRecord(sql, bytes.subarray(at, at + LARGEST)));
  return storeRecord(sql, encodeUtf8(`\n${JSON.stringify(parts)}`));
}

function storeRecord(sql: Sql, bytes: Uint8Array): number {
  const body = new Uint8Array(sizeFor(bytes.length)).fill(LINE_FEED, bytes.length);
  body.set(bytes);
  const blank = sql.get<{ text: number }>("SELECT text FROM threadkeep_blanks WHERE size = ? LIMIT 1", body.length);
  if (!blank) return sql.one<{ id: number }>("INSERT INTO threadkeep_texts (body) VALUES (?) RETURNING id", body).id;
  sql.run("DELETE FROM threadkeep_blanks WHERE size = ? AND text = ?", body.length, blank.text);
  sql.run("UPDATE threadkeep_texts SET body = ? WHERE id = ?", body, blank.text);
  return blank.text;
}

export function blankText(sql: Sql, id: number): void {
  const list = sql.get<{ body: Uint8Array }>(`${BODY} AND substr(body, 1, 1) = x'0a'`, id);
  for (const record of [id, ...(list ? partsIn(list.body) : [])]) {
    sql.run("INSERT INTO threadkeep_blanks SELECT length(body), id FROM threadkeep_texts WHERE id = ?", record);
    sql.run("UPDATE threadkeep_texts SET body = zeroblob(length(body)) WHERE id = ?", record);
  }
}

/** SQL for the record whose id is in `column`. */
export const bodyOf = (column: string): string => `(SELECT body FROM threadkeep_texts WHERE id = ${column})`;

/** Call it in the transaction that read `body`. */
export function textIn(sql: Sql, body: Uint8Array): string {
  if (body[0] !== LINE_FEED) return decodeUtf8(unpadded(body));
  return decodeUtf8(joinBytes(partsIn(body).map((id) => unpadded(sql.one<{ body: Uint8Array }>(BODY, id).body))));
}

const partsIn = (list: Uint8Array): number[] => JSON.parse(decodeUtf8(list));

function unpadded(body: Uint8Array): Uint8Array {
  let end = body.length;
  while (body[end - 1] === LINE_FEED) end -= 1;
  return body.subarray(0, end);
}
