import { pause, pollDelay } from "../pause.js";
import type { Database } from "./database.js";
import { dropSomeOf } from "./lines.js";
import type { Sql } from "./sql.js";

const PATIENCE_MS = 5000;
const SILENT_WRITER_MS = 3_600_000;

/** Records, with the deletion itself, that a purge is owed. Whoever writes next makes it if this process dies. */
export function owePurge(sql: Sql): void {
  sql.run("UPDATE threadkeep_state SET deletions = deletions + 1");
}

/** The number of the latest deletion, if it has not been purged. */
export const owedPurge = (sql: Sql): number | undefined =>
  sql.get<{ deletions: number }>("SELECT deletions FROM threadkeep_state WHERE deletions > purged")?.deletions;

/** A log that was deleted, or that a killed process left half written. */
function discardedLog(sql: Sql): number | undefined {
  return sql
    .all<{ id: number; writer: string | null; modified_at: number }>(
      "SELECT id, writer, modified_at FROM threadkeep_logs INDEXED BY threadkeep_nameless_logs WHERE name IS NULL",
    )
    .find(
      ({ writer, modified_at }) =>
        writer === null || sql.driver.hasEnded(writer, Date.now() - modified_at > SILENT_WRITER_MS),
    )?.id;
}

/** Tells whether it found anything to drop. */
function dropSome(sql: Sql): boolean {
  const log = discardedLog(sql);
  if (log !== undefined) dropSomeOf(sql, log);
  return log !== undefined;
}

const emptyWal = (sql: Sql): boolean => sql.driver.emptyWal();

/** Clears what was deleted out of the file, a little at a time, and then out of the WAL. */
export class Purger {
  /** Somebody's long read pins the WAL. Writes then try once each, and do not wait. */
  #isPinned = false;

  constructor(private readonly database: Database) {}

  async purge(upTo: number): Promise<void> {
    const { database } = this;
    // The checkpoint makes these writes durable.
    while (await database.write(dropSome, { isFleeting: true }));
    for (const startedAt = performance.now(); !(await database.use(emptyWal)); ) {
      const waited = performance.now() - startedAt;
      this.#isPinned ||= waited > PATIENCE_MS;
      if (this.#isPinned) return;
      await pause(pollDelay(waited) * Math.random(), undefined);
    }
    this.#isPinned = false;
    await database.write((sql) => sql.run("UPDATE threadkeep_state SET purged = max(purged, ?)", upTo), {
      isFleeting: true,
    });
  }
}
