// Node 20 has no node:sqlite. There, test/sqlite/on-node-24.test.ts runs the tests that have "SQLite" in their full
// name, in every test file that imports this one.
import { createRequire, isBuiltin } from "node:module";
import { join } from "node:path";
import type { Storage } from "threadkeep";
import { type SqliteDatabase, type SqliteStorageOptions, sqliteStorage } from "threadkeep/sqlite";
import { onTestFinished } from "vitest";
import { tempDir } from "./temp-dir.js";

export const hasSqlite = isBuiltin("node:sqlite");

/** A connection that is closed with the test. */
export function connect(file: string, options: object = {}): SqliteDatabase {
  const { DatabaseSync } = createRequire(import.meta.url)("node:sqlite");
  const db = new DatabaseSync(file, options);
  onTestFinished(() => db.close());
  return db;
}

/** An empty database, alone in `dir`. Each storage that `open` gives has its own connection, as a process would. */
export function emptySqlite(): { dir: string; file: string; open(options?: SqliteStorageOptions): Storage } {
  const dir = tempDir();
  const file = join(dir, "sessions.db");
  return { dir, file, open: (options) => sqliteStorage(connect(file), options) };
}
