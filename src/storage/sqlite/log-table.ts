import { logTags, TAGS_VERSION } from "../../store/tags.js";
import type { LogInfo, LogQuery } from "../storage.js";
import { batchOf, idOfLog, storeLines } from "./lines.js";
import { owePurge } from "./purge.js";
import type { Sql } from "./sql.js";
import { digest } from "./tags.js";

const INFO = "logs.name, bytes, modified_at AS modifiedAt, id || ':' || bytes || ':' || modified_at AS version";

/** `node:sqlite` gives objects without a prototype. */
const infosOf = (found: LogInfo[]): LogInfo[] => found.map((info) => ({ ...info }));

export function statLog(sql: Sql, agent: string, name: string): LogInfo | undefined {
  return infosOf(sql.all(`SELECT ${INFO} FROM threadkeep_logs AS logs WHERE agent = ? AND name = ?`, agent, name))[0];
}

export function findLogs(sql: Sql, agent: string, { tag, prefix = "", after = "", limit }: LogQuery): LogInfo[] {
  const [source, name] =
    tag === undefined
      ? ["threadkeep_logs AS logs WHERE agent = ?", "name"]
      : ["threadkeep_log_tags AS tags CROSS JOIN threadkeep_logs AS logs ON id = log WHERE tag = ?", "tags.name"];
  // No UTF-8 has the byte FF, so it sorts after every name with the prefix.
  const text = `SELECT ${INFO} FROM ${source}
    AND ${name} >= max(?, ?) AND ${name} <> ? AND ${name} < ? || x'ff' ORDER BY ${name} LIMIT ?`;
  const scope = tag === undefined ? agent : digest(agent, tag);
  return infosOf(
    sql.all(text, scope, prefix, after, after, prefix, Math.min(limit ?? Infinity, Number.MAX_SAFE_INTEGER)),
  );
}

/** A log has either a name or a writer that will give it one. */
export function createLog(sql: Sql, agent: string, name: string | null, writer: string | null): number {
  const text =
    "INSERT INTO threadkeep_logs (agent, name, writer, modified_at, tags_version) VALUES (?, ?, ?, 0, ?) RETURNING id";
  return sql.one<{ id: number }>(text, agent, name, writer, TAGS_VERSION).id;
}

export function tagLog(sql: Sql, agent: string, log: number): void {
  const [first] = batchOf(sql, log, "forward", -1, 1);
  sql.run("DELETE FROM threadkeep_log_tags WHERE log = ?", log);
  for (const tag of first ? new Set(logTags(first.text)) : []) {
    sql.run(
      "INSERT INTO threadkeep_log_tags SELECT id, ?, name FROM threadkeep_logs WHERE id = ?",
      digest(agent, tag),
      log,
    );
  }
  sql.run("UPDATE threadkeep_logs SET tags_version = ? WHERE id = ?", TAGS_VERSION, log);
}

export function extendLog(sql: Sql, agent: string, log: number, lines: readonly string[]): void {
  const { bytes } = sql.one<{ bytes: number }>("SELECT bytes FROM threadkeep_logs WHERE id = ?", log);
  const end = storeLines(sql, log, bytes, lines);
  sql.run("UPDATE threadkeep_logs SET bytes = ?, modified_at = ? WHERE id = ?", end, Date.now(), log);
  if (bytes === 0) tagLog(sql, agent, log);
}

export function nameLog(sql: Sql, log: number, name: string | null): void {
  sql.run("UPDATE threadkeep_logs SET name = ?, writer = NULL WHERE id = ?", name, log);
  sql.run("UPDATE threadkeep_log_tags SET name = ? WHERE log = ?", name, log);
}

/** The log is gone at once, whatever its size. The purge clears its lines. */
export function discardLog(sql: Sql, log: number): void {
  nameLog(sql, log, null);
  owePurge(sql);
}

export function deleteLog(sql: Sql, agent: string, name: string): void {
  const log = idOfLog(sql, agent, name);
  if (log !== undefined) discardLog(sql, log);
}
