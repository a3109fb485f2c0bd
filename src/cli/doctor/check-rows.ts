import { randomUUID } from "node:crypto";
import { findLog } from "../../conversation/find-log.js";
import type { Lock } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { archiveName, isSafeSessionId } from "../../transcript/log-name.js";
import { type Examination, type KeyedRow, whileIdle } from "./examination.js";
import type { Fault, Repair } from "./findings.js";
import { Lineage, type Trace } from "./lineage.js";
import { rowFor } from "./rebuild.js";
import { headerLine } from "./repair-transcript.js";

/** A row is made before its first message, and `update` makes one with none. These fields come only with a transcript. */
const SIGNS_OF_USE = ["sessionFile", "totalTokens", "compactionCount"];

/** Checks that each row leads to a transcript. Gives the rows of each transcript, by its name. */
export async function checkRows(
  exam: Examination,
  rows: KeyedRow[],
  traces: Trace[],
): Promise<Map<string, KeyedRow[]>> {
  const { storage, findings } = exam;
  const owners = new Map<string, KeyedRow[]>();
  const { current } = new Lineage(traces);
  const taken = new Set(rows.map(([, row]) => row.sessionId));
  for (const keyed of rows) {
    const [key, row] = keyed;
    await findings.reading(key, async () => {
      if (!isSafeSessionId(row.sessionId)) {
        const found = current.get(key);
        const trace = found && !taken.has(found.id ?? "") ? found : undefined;
        if (trace) owners.set(trace.log.name, [[key, rowFor(key, trace)]]);
        const detail = `Its session id ${JSON.stringify(row.sessionId)} cannot name a transcript.`;
        return findings.problem({ kind: "row-unsafe-id", subject: key, detail }, newId(exam, keyed, trace));
      }
      const { name, info } = await findLog(storage, row, key);
      if (info) return void (owners.get(name)?.push(keyed) ?? owners.set(name, [keyed]));
      const fault: Fault = { kind: "transcript-missing", subject: key, detail: `Its transcript ${name} is gone.` };
      if (SIGNS_OF_USE.some((field) => row[field])) return findings.problem(fault, emptyTranscript(exam, keyed));
      findings.note({ ...fault, detail: `It has no transcript ${name}, as is usual before the first message.` });
    });
  }
  return owners;
}

/** A repair that is made under the key's lock, and only if the key is still in the same session. */
function ofRow(
  exam: Examination,
  [key, { sessionId }]: KeyedRow,
  remedy: string,
  work: (row: SessionEntry, lock: Lock | undefined) => Promise<string[]>,
): Repair {
  const run = (): Promise<string[]> =>
    whileIdle(exam, [key], async (lock) => {
      const row = await exam.storage.getRow(key);
      return row?.sessionId === sessionId ? work(row, lock) : [];
    });
  return { remedy, run };
}

function newId(exam: Examination, keyed: KeyedRow, trace: Trace | undefined): Repair {
  const { storage } = exam;
  const [key] = keyed;
  const remedy = trace ? `Point it at ${trace.log.name}, which has its key.` : "Give it a new, empty session.";
  return ofRow(exam, keyed, remedy, async (row, lock) => {
    const { sessionId, sessionFile } = trace ? rowFor(key, trace) : { sessionId: randomUUID(), sessionFile: undefined };
    const original = archiveName(`row-${sessionId}.jsonl`, "bak", Date.now());
    await storage.writeLog(original, [JSON.stringify({ key, row })], { lock });
    if (!trace) await storage.writeLog(`${sessionId}.jsonl`, [headerLine([key, { ...row, sessionId }])], { lock });
    await storage.updateRow(key, (now) => now && { ...now, sessionId, sessionFile }, { lock, durable: true });
    return [storage.locate(original)];
  });
}

function emptyTranscript(exam: Examination, keyed: KeyedRow): Repair {
  return ofRow(exam, keyed, "Keep the row, and begin an empty transcript.", async (row, lock) => {
    const { name, info } = await findLog(exam.storage, row, keyed[0]);
    if (!info) await exam.storage.writeLog(name, [headerLine([keyed[0], row])], { lock });
    return [];
  });
}
