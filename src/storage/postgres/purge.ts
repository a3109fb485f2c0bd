import { pause } from "../pause.js";
import type { Database } from "./database.js";

const POLL_MS = 100;
/** A writer shows that it is alive by adding a part, or by the heartbeat of its lock. */
const UNFINISHED = `
  SELECT id, greatest(modified_at, seen_at) AS seen_at, coalesce(lease, $2 * interval '1 millisecond') AS lease
  FROM threadkeep_logs AS logs
  LEFT JOIN threadkeep_parts ON log = id LEFT JOIN threadkeep_locks USING (token)
  WHERE logs.agent = $1 AND name IS NULL`;
const REMOVE = `
  DELETE FROM threadkeep_logs
  WHERE name IS NULL AND id IN (SELECT id FROM (${UNFINISHED}) AS unfinished WHERE seen_at + lease < clock_timestamp())`;
const IN_DOUBT = `SELECT 1 FROM (${UNFINISHED}) AS unfinished WHERE seen_at < $3::text::timestamptz LIMIT 1`;

/**
 * Removes the parts that killed writers left. Nothing tells whose chat they are of, so it waits until each unfinished
 * log has shown a sign of life or has been silent for a lease.
 */
export async function removeAbandoned(database: Database, agent: string, leaseMs: number): Promise<void> {
  const [start] = await database.read<{ at: string }>("SELECT to_json(clock_timestamp()) #>> '{}' AS at", []);
  while (start && (await database.read(IN_DOUBT, [agent, leaseMs, start.at])).length > 0) {
    await pause(POLL_MS, undefined);
    await database.change((query) => query(REMOVE, [agent, leaseMs]));
  }
}
