import { parentNameOf } from "../../conversation/ancestry.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { referredToBy } from "../../store/log-class.js";
import { TRANSCRIPT_VERSION } from "../../transcript/entry.js";
import { isNamedForSession } from "../../transcript/log-name.js";
import { formatBytes } from "../shared/output.js";
import { type Examination, type KeyedRow, whileIdle } from "./examination.js";
import type { Trace } from "./lineage.js";
import { repairTranscript } from "./repair-transcript.js";
import { scanTranscript } from "./scan-transcript.js";

/** Gives the number of transcripts. */
export async function checkTranscripts(
  exam: Examination,
  rows: KeyedRow[],
  owners: Map<string, KeyedRow[]>,
  traces: Trace[],
): Promise<number> {
  const isReferred = referredToBy(rows.map(([, row]) => row));
  const predecessors = new Set(traces.flatMap(({ previousId, header }) => [previousId, parentNameOf(header)]));
  predecessors.delete(undefined);
  // The host may keep a JSONL file of its own in the folder.
  const transcripts = traces.filter(
    ({ isArchive, header, log }) => !isArchive && (header || owners.has(log.name) || isNamedForSession(log.name)),
  );
  for (const [index, trace] of transcripts.entries()) {
    const { log, id, key, header } = trace;
    const own = owners.get(log.name) ?? [];
    exam.progress(`Checking transcript ${index + 1} of ${transcripts.length}, ${formatBytes(log.bytes)}`);
    if (own.length === 0 && !isReferred(log.name) && !predecessors.has(id) && !predecessors.has(log.name)) {
      const origin = key === undefined ? "It does not name its key" : `It was written for ${key}`;
      const detail = `No row leads to it. ${origin}, and holds ${formatBytes(log.bytes)}.`;
      exam.findings.note({ kind: "transcript-orphan", subject: log.name, detail });
    }
    if (header || own.length > 0) await exam.findings.reading(log.name, () => checkLines(exam, trace, own));
  }
  return transcripts.length;
}

async function checkLines(exam: Examination, { log, key, header }: Trace, owners: KeyedRow[]): Promise<void> {
  const { storage, findings, signal } = exam;
  const subject = log.name;
  const version = header?.version ?? 1;
  if (![1, 2, TRANSCRIPT_VERSION].includes(version)) {
    const detail = `Its format version is ${JSON.stringify(version)}, which this release does not check or add to.`;
    return findings.note({ kind: "transcript-version", subject, detail });
  }
  // A repair keeps only the lines that can be read.
  if (!header) (await TranscriptReader.open(storage, subject, () => {})).checkReadable();
  const { faults, unplaced } = await scanTranscript(storage, subject, signal);
  if (unplaced) await findings.problem({ kind: "transcript-damaged", subject, detail: unplaced });
  if (faults.length === 0) return;
  const keys = owners.map(([owner]) => owner).concat(key ?? []);
  await findings.problem(
    {
      kind: "transcript-damaged",
      subject,
      detail: [...faults, ...keys.slice(0, 1).map((own) => `Key: ${own}`)].join(" "),
    },
    {
      remedy: "Rewrite it without the damage. The context stays the same.",
      run: () => whileIdle(exam, keys, (lock) => repairTranscript(exam, subject, owners[0], lock)),
    },
  );
}
