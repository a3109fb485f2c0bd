import { ThreadkeepError } from "../../shared/error.js";
import type { Query } from "./connections.js";
import { MIGRATIONS } from "./schema.js";

/** A worker that stalls inside a transaction is cut off, rather than keeping the others waiting. */
export const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'";

async function versionOf(query: Query): Promise<number> {
  const tables = await query(
    "SELECT 1 FROM pg_class WHERE relname = 'threadkeep_version' AND pg_table_is_visible(oid)",
  );
  if (tables.length === 0) return 0;
  const [row] = await query<{ version: unknown }>("SELECT version FROM threadkeep_version");
  const version = Number(row?.version);
  if (version <= MIGRATIONS.length) return version;
  throw new ThreadkeepError(
    "STORAGE_FAILED",
    `The tables in PostgreSQL have version ${version}, and this release knows up to ${MIGRATIONS.length}. Upgrade threadkeep.`,
  );
}

/** Brings the tables up to date, and tells whether they exist. Workers that start at once take turns. */
export async function migrate(query: Query, mayCreate: boolean): Promise<boolean> {
  const found = await versionOf(query);
  if (found === MIGRATIONS.length) return true;
  if (found === 0 && !mayCreate) return false;
  await query(`${BEGIN}; SELECT pg_advisory_xact_lock(hashtextextended('threadkeep_version', 0))`);
  const steps = MIGRATIONS.slice(await versionOf(query));
  await query([...steps, `UPDATE threadkeep_version SET version = ${MIGRATIONS.length}`, "COMMIT"].join(";\n"));
  return true;
}
