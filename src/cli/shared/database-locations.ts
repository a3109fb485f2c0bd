import type { Pool } from "pg";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { StoreLocation } from "./locations.js";
import { type StoreOptions, UsageError } from "./options.js";
import { loadPeer } from "./peer.js";
import { redactUrl } from "./redact.js";

const UNDEFINED_TABLE = "42P01";

/** `onEnd` is given the function that closes the connections. */
export async function databaseLocations(
  url: string,
  { agent = "main", allAgents }: StoreOptions,
  onEnd: (end: () => Promise<void>) => void,
): Promise<StoreLocation[]> {
  const path = redactUrl(url);
  // pg takes a user with no host, for a socket, which the URL standard does not.
  if (!URL.canParse(url.replace("@/", "@localhost/")))
    throw new UsageError("The database URL is malformed. Percent-encode any special characters in its password.");
  const { default: pg } = await loadPeer("pg", "A PostgreSQL store", () => import("pg"));
  const { postgresStorage } = await import("../../storage/postgres/postgres-storage.js");
  const pool = new pg.Pool({ connectionString: url, connectionTimeoutMillis: 10_000 });
  onEnd(() => pool.end());
  const ids = allAgents ? await listAgents(pool, path) : [agent];
  return ids.map((agentId) => ({ agentId, path, dir: undefined, storage: postgresStorage(pool, { agent: agentId }) }));
}

/** The agents that have sessions or archives in a database. */
async function listAgents(pool: Pool, path: string): Promise<string[]> {
  try {
    const query = "SELECT agent FROM threadkeep_rows UNION SELECT agent FROM threadkeep_logs ORDER BY agent";
    return (await pool.query<{ agent: string }>(query)).rows.map(({ agent }) => agent);
  } catch (cause) {
    if ((cause as { code?: string }).code === UNDEFINED_TABLE) return [];
    throw new ThreadkeepError("STORAGE_FAILED", `Cannot list the agents in ${path}. ${messageOf(cause)}`, { cause });
  }
}
