import { identityOf, parentNameOf, wasCompactedIn } from "../../manager/recall/ancestry.js";
import { findLog } from "../../manager/state/find-log.js";
import { TranscriptReader } from "../../manager/state/transcript-reader.js";
import { ThreadkeepError } from "../../shared/error.js";
import type { Storage } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry, Header } from "../../transcript/entry.js";
import { asEntry, asHeader, parseRecord } from "../../transcript/parse-line.js";
import { counted } from "../output.js";

type Report = (problem: string) => void;

const withoutArchiveSuffix = (name: string): string => name.replace(/\.jsonl\.(reset|deleted)\..*$/, ".jsonl");

/** The name of the transcript that this one carries on, or its end. A reset starts anew, and a fork is its own chat. */
function predecessorOf(header: Header | undefined, row: SessionEntry): string | undefined {
  const parent = parentNameOf(header);
  if (!header || parent === undefined) return undefined;
  const previous = header.threadkeep?.previousSessionId;
  // After a restore, the parent is the checkpoint's transcript, and the previous one holds what was said since.
  if (typeof previous === "string") return parent.includes(previous) ? parent : `${previous}.jsonl`;
  if (header.threadkeep) return undefined;
  return wasCompactedIn(row, parent) || !row.forkedFromParent ? parent : undefined;
}

/** A session's transcripts, oldest first. */
export async function lineageOf(storage: Storage, row: SessionEntry, report: Report): Promise<TranscriptReader[]> {
  const current = await findLog(storage, row);
  if (!current.info)
    throw new ThreadkeepError("STORAGE_FAILED", `The transcript ${storage.locate(current.name)} is missing.`);
  const readers = new Map<string, TranscriptReader>();
  let name: string | undefined = current.name;
  let all: string[] | undefined;
  while (name !== undefined && !readers.has(name)) {
    const log: string = name;
    const reader = await TranscriptReader.open(storage, log, (problem) => report(`${log}: ${problem}`));
    readers.set(log, reader);
    const wanted = predecessorOf(reader.header, row);
    if (wanted === undefined) break;
    all ??= (await storage.listLogs()).map((info) => info.name).sort();
    name = all.find((other) => `_${withoutArchiveSuffix(other)}`.endsWith(`_${wanted}`));
    if (name === undefined) report(`The earlier transcript ${wanted} is gone, so the history begins after it.`);
  }
  return [...readers.values()].reverse();
}

/** Every entry in stored order, once: a successor begins with copies of its predecessor's last entries. */
export async function* entriesOf(storage: Storage, lineage: TranscriptReader[], report: Report): AsyncGenerator<Entry> {
  const earlier = new Set<string>();
  for (const reader of lineage) {
    const own: string[] = [];
    let [lines, damaged] = [0, 0];
    for await (const text of reader.upgraded ?? textsOf(storage, reader.name)) {
      const record = parseRecord(text);
      const entry = asEntry(record, lines++);
      if (!entry) {
        if (!asHeader(record)) damaged++;
        continue;
      }
      const identity = identityOf(entry);
      if (earlier.has(identity)) continue;
      if (reader !== lineage.at(-1)) own.push(identity);
      yield entry;
    }
    if (lines === 0 && !reader.wasBlank)
      throw new ThreadkeepError("SESSION_LOST", `${reader.name} was archived during the export, which is incomplete.`);
    if (damaged > 0) report(`${reader.name}: skipped ${counted(damaged, "unreadable line")}.`);
    for (const identity of own) earlier.add(identity);
  }
}
