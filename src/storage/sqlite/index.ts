export type { SqliteDatabase } from "./sql.js";
export { type SqliteStorageOptions, sqliteStorage } from "./sqlite-storage.js";
