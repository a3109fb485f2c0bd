export type { PostgresClient, PostgresPool } from "./pool.js";
export { type PostgresStorageOptions, postgresStorage } from "./postgres-storage.js";
