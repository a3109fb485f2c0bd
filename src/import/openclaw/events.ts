import { createReadStream } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { isObject, parseJson } from "../../shared/json.js";
import { MAX_LINE_BYTES } from "../../shared/limits.js";
import { type Query, zstd } from "./snapshot.js";

export interface Source {
  query: Query;
  /** Of the original database, beside which its archives are. */
  path: string;
  /** Releases of 2026.9 differ in which they have. */
  tables: ReadonlySet<string>;
}

interface StoredEvent {
  seq: number;
  event_json: string | null;
  event_zstd?: Uint8Array | null;
}

interface ColdArchive {
  archive_name: string;
  archive_blob: Uint8Array | null;
  event_count: number;
  last_seq: number;
}

const COLD = "session_transcript_cold_archives";

/** The records of one session as JSON texts, oldest first. They are fetched singly, since one can be very large. */
export async function* eventsOf({ query, path, tables }: Source, sessionId: string): AsyncGenerator<string> {
  const [cold] = tables.has(COLD) ? query<ColdArchive>(`SELECT * FROM ${COLD} WHERE session_id = ?`, sessionId) : [];
  if (cold) yield* coldEvents(path, cold);
  const next = "SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT 1";
  for (let after = cold?.last_seq ?? -1; ; ) {
    const [event] = query<StoredEvent>(next, sessionId, after);
    if (!event) return;
    after = event.seq;
    yield event.event_json ?? decompressed(event.event_zstd);
  }
}

/** A damaged frame counts as a damaged line, and does not cost the session. */
function decompressed(frame: Uint8Array | null | undefined): string {
  try {
    return frame ? zstd.zstdDecompressSync(frame, { maxOutputLength: MAX_LINE_BYTES }).toString() : "";
  } catch {
    return "";
  }
}

/** An inactive session's events are moved to a compressed file, which a backup puts into the database. */
async function* coldEvents(database: string, archive: ColdArchive): AsyncGenerator<string> {
  const dir = dirname(database);
  const folder = basename(dir) === "agent" ? join(dirname(dir), "sessions", "cold") : join(dir, "cold");
  const file = join(folder, basename(archive.archive_name));
  const bytes = archive.archive_blob ? Readable.from([archive.archive_blob]) : createReadStream(file);
  let count = 0;
  // A failure of either stream reaches the loop.
  for await (const line of linesIn(pipeline(bytes, zstd.createZstdDecompress(), () => {}))) {
    const record = parseJson(line);
    if (!isObject(record) || record.kind !== "event" || !isObject(record.row)) continue;
    count++;
    yield String(record.row.event_json);
  }
  if (count !== archive.event_count) throw new Error(`${file} has ${count} of its ${archive.event_count} records.`);
}

/** Not `readline`, which also ends a line at U+2028. */
async function* linesIn(stream: Readable): AsyncGenerator<string> {
  let open = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const [first = "", ...rest] = (chunk as string).split("\n");
    open += first;
    for (const part of rest) {
      yield open;
      open = part;
    }
  }
  yield open;
}
