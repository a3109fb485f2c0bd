import { newerTables } from "../sql/errors.js";
import type { Sql } from "./sql.js";

const TABLES = `
-- deletions counts up, and purged follows it once they have left no trace.
CREATE TABLE threadkeep_state (version INTEGER NOT NULL, deletions INTEGER NOT NULL, purged INTEGER NOT NULL);
INSERT INTO threadkeep_state VALUES (0, 0, 0);

-- Every key, row and line. Other tables refer to them by id.
CREATE TABLE threadkeep_texts (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE threadkeep_blanks (size INTEGER, text INTEGER, PRIMARY KEY (size, text)) WITHOUT ROWID;

CREATE TABLE threadkeep_rows (
  id INTEGER PRIMARY KEY,
  key_hash TEXT NOT NULL UNIQUE,
  agent TEXT NOT NULL,
  key INTEGER NOT NULL,
  entry INTEGER NOT NULL,
  updated_at REAL NOT NULL,
  tags TEXT NOT NULL,
  tags_version INTEGER NOT NULL
);
CREATE INDEX threadkeep_rows_by_version ON threadkeep_rows (agent, tags_version);
CREATE TABLE threadkeep_row_tags (
  tag TEXT,
  updated_at REAL,
  key_hash TEXT,
  PRIMARY KEY (tag, updated_at, key_hash)
) WITHOUT ROWID;

-- A log without a name is still being written if it has a writer, and is being deleted if not.
CREATE TABLE threadkeep_logs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  agent TEXT NOT NULL,
  name TEXT,
  writer TEXT,
  bytes INTEGER NOT NULL DEFAULT 0,
  modified_at INTEGER NOT NULL,
  tags_version INTEGER NOT NULL,
  UNIQUE (agent, name)
);
CREATE INDEX threadkeep_logs_by_version ON threadkeep_logs (agent, tags_version);
CREATE INDEX threadkeep_nameless_logs ON threadkeep_logs (id) WHERE name IS NULL;
CREATE TABLE threadkeep_log_tags (log INTEGER, tag TEXT, name TEXT, PRIMARY KEY (log, tag)) WITHOUT ROWID;
CREATE INDEX threadkeep_logs_by_tag ON threadkeep_log_tags (tag, name);

-- start is the byte at which the line would begin in a file.
CREATE TABLE threadkeep_lines (log INTEGER, start INTEGER, text INTEGER NOT NULL, PRIMARY KEY (log, start)) WITHOUT ROWID;

-- A key's first ticket is next to hold its lock, and does once it has a renewed_at.
CREATE TABLE threadkeep_locks (
  ticket INTEGER PRIMARY KEY,
  token TEXT NOT NULL UNIQUE,
  key_hash TEXT NOT NULL,
  process TEXT NOT NULL,
  seen_at INTEGER NOT NULL,
  renewed_at INTEGER
);
CREATE INDEX threadkeep_locks_by_key ON threadkeep_locks (key_hash);`;

/** Each takes the database from the version of its index to the next. Add to the list; never change a released one. */
const MIGRATIONS: readonly string[] = [TABLES];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** 0 without tables. It is kept in a table, since `user_version` is the host's. */
export function versionOf(sql: Sql, hasTables: boolean): number {
  if (!hasTables && !sql.get("SELECT 1 FROM sqlite_master WHERE name = 'threadkeep_state'")) return 0;
  const { version } = sql.one<{ version: number }>("SELECT version FROM threadkeep_state");
  if (version > SCHEMA_VERSION) throw newerTables("SQLite", version, SCHEMA_VERSION);
  return version;
}

export function migrate(sql: Sql, from: number): void {
  for (const step of MIGRATIONS.slice(from)) sql.exec(step);
  sql.run("UPDATE threadkeep_state SET version = ?", SCHEMA_VERSION);
}
