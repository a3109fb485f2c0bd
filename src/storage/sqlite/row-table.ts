import { numberOrZero } from "../../shared/numbers.js";
import { encodeUtf8 } from "../../shared/platform/bytes.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { rowTags, TAGS_VERSION } from "../../store/tags.js";
import { parseRow } from "../sql/row-json.js";
import { owePurge } from "./purge.js";
import type { Sql } from "./sql.js";
import { digest } from "./tags.js";
import { blankText, bodyOf, storeText, textIn } from "./texts.js";

/** A record of `threadkeep_rows`, with the body of its entry. */
export interface StoredRow {
  id: number;
  key_hash: string;
  key: number;
  entry: number;
  updated_at: number;
  tags: string;
  body: Uint8Array;
}

export interface KeyedRow {
  keyBody: Uint8Array;
  body: Uint8Array;
}

export const KEYED_ROW = `${bodyOf("rows.key")} AS keyBody, ${bodyOf("rows.entry")} AS body`;

/** Every row has the tag `undefined`, so that one index serves queries with and without tags. */
export const rowTagDigest = (agent: string, tag: string | undefined): string =>
  digest(agent, tag === undefined ? "" : `#${tag}`);

export function pairOf(sql: Sql, { keyBody, body }: KeyedRow): [key: string, row: SessionEntry] {
  const key: string = JSON.parse(textIn(sql, keyBody));
  return [key, parseRow(key, textIn(sql, body))];
}

export const storedRow = (sql: Sql, agent: string, key: string): StoredRow | undefined =>
  sql.get(`SELECT *, ${bodyOf("entry")} AS body FROM threadkeep_rows WHERE key_hash = ?`, digest(agent, key));

function untag(sql: Sql, { tags, updated_at, key_hash }: StoredRow): void {
  const text = "DELETE FROM threadkeep_row_tags WHERE tag = ? AND updated_at = ? AND key_hash = ?";
  for (const tag of tags.split(" ")) sql.run(text, tag, updated_at, key_hash);
}

/** `entry` is `row` as JSON, and `old` is the record that it replaces. */
export function storeRow(
  sql: Sql,
  agent: string,
  key: string,
  row: SessionEntry,
  entry: string,
  old?: StoredRow,
): void {
  const keyHash = digest(agent, key);
  const updatedAt = numberOrZero(row.updatedAt);
  const tags = [undefined, ...rowTags(key, row)].map((tag) => rowTagDigest(agent, tag));
  if (old) blankText(sql, old.entry);
  const values = [storeText(sql, encodeUtf8(entry)), updatedAt, tags.join(" "), TAGS_VERSION];
  if (old) {
    sql.run(
      "UPDATE threadkeep_rows SET (entry, updated_at, tags, tags_version) = (?, ?, ?, ?) WHERE id = ?",
      ...values,
      old.id,
    );
    untag(sql, old);
  } else {
    const insert = `INSERT INTO threadkeep_rows (entry, updated_at, tags, tags_version, key_hash, agent, key)
      VALUES (?, ?, ?, ?, ?, ?, ?)`;
    sql.run(insert, ...values, keyHash, agent, storeText(sql, encodeUtf8(JSON.stringify(key))));
  }
  for (const tag of tags) sql.run("INSERT INTO threadkeep_row_tags VALUES (?, ?, ?)", tag, updatedAt, keyHash);
}

export function retagRow(sql: Sql, agent: string, id: number): void {
  const old = sql.one<StoredRow & KeyedRow>(`SELECT *, ${KEYED_ROW} FROM threadkeep_rows AS rows WHERE id = ?`, id);
  storeRow(sql, agent, ...pairOf(sql, old), textIn(sql, old.body), old);
}

export function deleteRow(sql: Sql, old: StoredRow): void {
  untag(sql, old);
  blankText(sql, old.key);
  blankText(sql, old.entry);
  sql.run("DELETE FROM threadkeep_rows WHERE id = ?", old.id);
  owePurge(sql);
}
