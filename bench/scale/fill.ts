// Writes straight into the tables, in large transactions. One write at a time, a million rows would take an hour.
import { randomUUID } from "node:crypto";
import pg from "pg";
import type { SessionEntry } from "threadkeep";
import { hashOf } from "../../src/shared/hash.js";
import { logTagValues, rowTagValues } from "../../src/storage/postgres/tagging.js";
import { Connection } from "../../src/storage/sqlite/connection.js";
import { createLog, extendLog } from "../../src/storage/sqlite/log-table.js";
import { storeRow } from "../../src/storage/sqlite/row-table.js";
import { Sql } from "../../src/storage/sqlite/sql.js";
import { managersOn, openSqlite, type Place, say } from "./place.js";

const AGENT = "main";
const BATCH = 20_000;
const CHATS_PER_OWNER = 20;
const ROWS_PER_TRANSCRIPT = 10;
const DAY_MS = 86_400_000;

interface Filler {
  key: string;
  row: SessionEntry;
  log?: { name: string; header: string };
}

function* batchesOf(count: number, make: (index: number) => Filler): Generator<Filler[]> {
  for (let from = 0; from < count; from += BATCH) {
    yield Array.from({ length: Math.min(BATCH, count - from) }, (_, index) => make(from + index));
  }
}

function fillSqlite(file: string, batches: Iterable<Filler[]>): void {
  const db = openSqlite(file);
  const sql = new Sql(new Connection(db));
  sql.exec("PRAGMA cache_size = -1000000; BEGIN");
  for (const batch of batches) {
    for (const { key, row, log } of batch) {
      storeRow(sql, AGENT, key, row, JSON.stringify(row));
      if (log) extendLog(sql, AGENT, createLog(sql, AGENT, log.name, null), [log.header]);
    }
  }
  sql.exec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
  db.close();
}

const STAGE = `
  SET session_replication_role = replica; SET work_mem = '256MB';
  CREATE TEMP TABLE staged (key_hash text, key text, entry text, version int, tags text, at float8,
    name text, header text, log_tags text, log uuid)`;
/** Triggers are off, so the indexes are filled here too, in their own order. */
const UNSTAGE = `
  INSERT INTO threadkeep_rows (agent, key_hash, key, entry) SELECT '${AGENT}', key_hash, key, entry FROM staged;
  INSERT INTO threadkeep_row_index (agent, key_hash, version, tags, updated_at, listed_at)
    SELECT '${AGENT}', key_hash, version, tags::uuid[], at, at FROM staged;
  INSERT INTO threadkeep_row_tags SELECT unnest(tags::uuid[]), at, key_hash FROM staged ORDER BY 1, 2;
  DELETE FROM staged WHERE name IS NULL;
  INSERT INTO threadkeep_logs (id, agent, name, bytes) SELECT log, '${AGENT}', name, octet_length(header) + 1 FROM staged;
  INSERT INTO threadkeep_lines SELECT log, 0, header FROM staged;
  INSERT INTO threadkeep_log_index (agent, name, version, tags) SELECT '${AGENT}', name, version, log_tags::uuid[] FROM staged;
  INSERT INTO threadkeep_log_tags SELECT unnest(log_tags::uuid[]), name FROM staged`;

function staged({ key, row, log }: Filler): object {
  const [version, tags, at] = rowTagValues(AGENT, key, row);
  const ofLog = log && { ...log, log: randomUUID(), log_tags: logTagValues(AGENT, log.header)[1] };
  return { key_hash: hashOf(key), key, entry: JSON.stringify(row), version, tags, at, ...ofLog };
}

async function fillPostgres(connectionString: string, batches: Iterable<Filler[]>): Promise<void> {
  const client = new pg.Client({ connectionString });
  await client.connect();
  await client.query(STAGE);
  for (const batch of batches) {
    await client.query("INSERT INTO staged SELECT * FROM json_populate_recordset(NULL::staged, $1)", [
      JSON.stringify(batch.map(staged)),
    ]);
  }
  for (const text of [UNSTAGE, "VACUUM ANALYZE", "CHECKPOINT"]) await client.query(text);
  await client.end();
}

/** Adds copies of a real chat's row: owned chats, or hooks that are old enough for `cleanup` to remove. */
export async function fill(place: Place, count: number, kind: "chats" | "old hooks"): Promise<void> {
  const sessions = managersOn(place)();
  const target = kind === "chats" ? { owner: "someone", chat: "template" } : { hook: "template" };
  await say(sessions, target, "Hello");
  const [newest] = await sessions.list({ limit: 1 });
  await sessions.close();
  if (!newest || newest.openTurn) throw new Error("The turn whose row is to be copied did not finish.");
  const { key: template, ...fields } = newest;
  const latest = Date.now() - (kind === "chats" ? 1 : 100) * DAY_MS;

  const batches = batchesOf(count, (index) => {
    const owner = kind === "chats" ? `user${Math.floor(index / CHATS_PER_OWNER)}` : undefined;
    const key = template.replace("template", `n${index}`).replace("someone", owner ?? "");
    const sessionId = randomUUID();
    const row = { ...fields, owner, sessionId, sessionFile: undefined, updatedAt: latest - index } as SessionEntry;
    if (index % ROWS_PER_TRANSCRIPT !== 0) return { key, row };
    const header = JSON.stringify({ type: "session", version: 3, id: sessionId, threadkeep: { key } });
    return { key, row, log: { name: `${sessionId}.jsonl`, header } };
  });
  await (place.storage === "sqlite" ? fillSqlite : fillPostgres)(place.at, batches);
}
