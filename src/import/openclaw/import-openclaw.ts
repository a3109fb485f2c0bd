import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ThreadkeepError } from "../../shared/error.js";
import { isObject, parseJson } from "../../shared/json.js";
import { STORE } from "../../storage/files/names.js";
import type { Storage } from "../../storage/storage.js";
import { checkSessionId } from "../../transcript/log-name.js";
import { type Lines, surveyOf, transcriptOf } from "../core/foreign-transcript.js";
import { Job } from "../core/job.js";
import type { ImportOptions, ImportReport, Incoming, Transcript } from "../core/types.js";
import { eventsOf, type Source } from "./events.js";
import { findDatabases } from "./find-databases.js";
import { rowOf } from "./row.js";
import { withSnapshot } from "./snapshot.js";

type Ended = NonNullable<Incoming["earlier"]>[number];

const PAGE = 500;
const KEYS = `SELECT session_key AS key FROM session_nodes WHERE session_key > ? ORDER BY session_key LIMIT ${PAGE}`;
const NODE =
  "SELECT current_session_id AS id, entry_json AS json, updated_at AS at FROM session_nodes WHERE session_key = ?";
const ENDED = `SELECT session_id AS id FROM session_windows WHERE session_key = ?
  AND NOT EXISTS (SELECT 1 FROM session_nodes WHERE current_session_id = session_id) ORDER BY created_at`;

/**
 * Imports one agent's sessions from the state folder of OpenClaw 2026.9, under the keys that they have.
 *
 * @example
 * ```ts
 * import { fileStorage } from "threadkeep";
 * import { importOpenClaw } from "threadkeep/import";
 *
 * const { imported } = await importOpenClaw("./openclaw-state", fileStorage({ dir: "./sessions" }));
 * ```
 */
export async function importOpenClaw(
  stateDir: string,
  to: Storage,
  options: ImportOptions = {},
): Promise<ImportReport> {
  const job = new Job(to, options);
  const databases = await findDatabases(job.sourceAt(stateDir));
  const database = databases.find(({ agent }) => agent === job.agent);
  if (!database) {
    const advice =
      databases.length > 0
        ? `Its agents are: ${databases.map(({ agent }) => agent).join(", ")}.`
        : `A folder with a ${STORE} needs no import: open it, or copy it.`;
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `${stateDir} has no session database of the agent ${job.agent}. ${advice}`,
    );
  }
  job.sourceAt(database.stateDir);
  const { path } = database;
  await withSnapshot(path, async (query) => {
    const tables = new Set(query<{ name: string }>("SELECT name FROM sqlite_master").map(({ name }) => name));
    const source: Source = { query, path, tables };
    const total = Number(query("SELECT count(*) AS total FROM session_nodes")[0]?.total);
    for (let after: string | undefined = ""; after !== undefined; ) {
      const keys: string[] = query<{ key: string }>(KEYS, after).map(({ key }) => key);
      await job.bringIn(keys, total, (key) => readConversation(job, source, key));
      after = keys.at(-1);
    }
    nameWhatStays(job, source);
  });
  return job.report;
}

async function readConversation(job: Job, source: Source, key: string): Promise<Incoming | undefined> {
  const [node] = source.query<{ id: string; json: string; at: number }>(NODE, key);
  const entry = parseJson(node?.json ?? "");
  if (!node || !isObject(entry)) return void job.skip(key, "invalid", "Its row is damaged.");
  if (entry.sessionId === undefined) return void job.skip(key, "left-out", "It was removed in OpenClaw.");
  let transcript: Transcript | undefined = await readSession(job, source, key, node.id, key);
  const earlier: Ended[] = [];
  for (const { id } of source.query<{ id: string }>(ENDED, key)) {
    const subject = `${key}, earlier session ${id}`;
    const ended = await job.orSkip(subject, () => readSession(job, source, key, id, subject));
    if (ended) earlier.push(ended);
  }
  // Only a header can lead to the earlier sessions.
  if (earlier.length > 0) transcript ??= transcriptOf(key, node.id, { header: undefined, lastAt: node.at }, () => []);
  return { key, row: rowOf(entry, node.id, node.at), transcript, earlier };
}

/** A session in which nothing was said yet has no transcript. */
async function readSession(
  job: Job,
  from: Source,
  key: string,
  id: string,
  subject: string,
): Promise<Ended | undefined> {
  checkSessionId(id);
  const source: Lines = () => eventsOf(from, id);
  const survey = await surveyOf(job, subject, source);
  if (!survey.header && survey.entries === 0) return undefined;
  return { ...transcriptOf(key, id, survey, source), endedAt: survey.lastAt };
}

function nameWhatStays(job: Job, { query, path, tables }: Source): void {
  const keysIn = (table: string, condition = "1"): string[] =>
    tables.has(table)
      ? query<{ key: string }>(`SELECT DISTINCT session_key AS key FROM ${table} WHERE ${condition}`).map(
          ({ key }) => key,
        )
      : [];
  for (const key of keysIn("session_transcript_archives"))
    job.skip(key, "left-out", "OpenClaw has deleted a session of it. Its archive stays there.");
  for (const key of keysIn("session_pending_inputs", "state <> 'cancelled' AND consumed_event_id IS NULL"))
    job.skip(key, "left-out", "A message of it is still in OpenClaw's queue, and not in its transcript.");
  const older = join(dirname(dirname(path)), "sessions", STORE);
  if (existsSync(older)) job.skip(older, "left-out", "It is a store of the earlier format. Open it, or copy it.");
}
