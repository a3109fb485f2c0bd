export type { SqliteDatabase } from "./connection.js";
export type { DurableObjectSqlite } from "./durable-object.js";
export { type SqliteStorageOptions, sqliteStorage } from "./sqlite-storage.js";
