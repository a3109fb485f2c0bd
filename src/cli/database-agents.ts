import type { Pool } from "pg";
import { messageOf, ThreadkeepError } from "../shared/error.js";

const UNDEFINED_TABLE = "42P01";

/** The agents that have sessions or archives in a database. */
export async function listAgents(pool: Pool, path: string): Promise<string[]> {
  try {
    const query = "SELECT agent FROM threadkeep_rows UNION SELECT agent FROM threadkeep_logs ORDER BY agent";
    return (await pool.query<{ agent: string }>(query)).rows.map(({ agent }) => agent);
  } catch (cause) {
    if ((cause as { code?: string }).code === UNDEFINED_TABLE) return [];
    throw new ThreadkeepError("STORAGE_FAILED", `Cannot list the agents in ${path}. ${messageOf(cause)}`, { cause });
  }
}
