import { newerTables } from "../sql/errors.js";
import type { Query } from "./connections.js";
import { MIGRATIONS } from "./schema.js";

/** A worker that stalls inside a transaction is cut off, rather than keeping the others waiting. */
export const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'";

/** Raised only by a migration that earlier releases cannot work beside, since they refuse a higher one. */
const VERSION = 1;

/** How many of the migrations the database has had. */
async function stepsTaken(query: Query): Promise<number> {
  const tables = await query(
    "SELECT 1 FROM pg_class WHERE relname IN ('threadkeep_version', 'threadkeep_migrations') AND pg_table_is_visible(oid)",
  );
  if (tables.length === 0) return 0;
  const steps = tables.length === 1 ? "1" : "(SELECT max(step) FROM threadkeep_migrations)";
  const [row] = await query<{ version: string; steps: string }>(
    `SELECT version::text, ${steps}::text AS steps FROM threadkeep_version`,
  );
  if (Number(row?.version) <= VERSION) return Number(row?.steps);
  throw newerTables("PostgreSQL", Number(row?.version), VERSION);
}

/** Brings the tables up to date, and tells whether they exist. Workers that start at once take turns. */
export async function migrate(query: Query, mayCreate: boolean): Promise<boolean> {
  const found = await stepsTaken(query);
  if (found >= MIGRATIONS.length) return true;
  if (found === 0 && !mayCreate) return false;
  await query(`${BEGIN}; SELECT pg_advisory_xact_lock(hashtextextended('threadkeep_version', 0))`);
  const steps = MIGRATIONS.slice(await stepsTaken(query));
  const record = `
    CREATE TABLE IF NOT EXISTS threadkeep_migrations (step integer PRIMARY KEY);
    INSERT INTO threadkeep_migrations VALUES (${MIGRATIONS.length});
    UPDATE threadkeep_version SET version = ${VERSION}`;
  await query([...steps, ...(steps.length > 0 ? [record] : []), "COMMIT"].join(";\n"));
  return true;
}
