import { identityOf, parentNameOf, wasCompactedIn } from "../../conversation/ancestry.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { ThreadkeepError } from "../../shared/error.js";
import { eachLog } from "../../storage/pages.js";
import type { Storage } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import type { Entry, Header } from "../../transcript/entry.js";
import { counted } from "../shared/output.js";
import { storedEntries, unarchivedName } from "../shared/transcripts.js";
import type { FoundHistory } from "./find-history.js";

type Report = (problem: string) => void;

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

/** By its name or the end of it, archived or not. Only a copy that another program made needs a look at every name. */
async function findTranscript(storage: Storage, wanted: string, key: string): Promise<string | undefined> {
  for (const query of [{ prefix: wanted }, { tag: TAG.key(key) }, {}])
    for await (const { name } of eachLog(storage, query))
      if (`_${unarchivedName(name)}`.endsWith(`_${wanted}`)) return name;
  return undefined;
}

/** A session's transcripts, oldest first. */
export async function transcriptsOf(found: FoundHistory, report: Report): Promise<TranscriptReader[]> {
  const { storage, row } = found;
  if (!(await storage.statLog(found.log)))
    throw new ThreadkeepError("STORAGE_FAILED", `The transcript ${storage.locate(found.log)} is missing.`);
  const readers = new Map<string, TranscriptReader>();
  let name: string | undefined = found.log;
  while (name !== undefined && !readers.has(name)) {
    const log: string = name;
    const reader = await TranscriptReader.open(storage, log, (problem) => report(`${log}: ${problem}`));
    if (log === found.log) reader.checkReadable();
    readers.set(log, reader);
    const wanted = predecessorOf(reader.header, row);
    if (wanted === undefined) break;
    name = await findTranscript(storage, wanted, found.key);
    if (name === undefined) report(`The earlier transcript ${wanted} is gone, so the history begins after it.`);
  }
  return [...readers.values()].reverse();
}

/** Every entry in stored order, once: a successor begins with copies of its predecessor's last entries. */
export async function* entriesOf(
  storage: Storage,
  transcripts: TranscriptReader[],
  report: Report,
): AsyncGenerator<Entry> {
  const earlier = new Set<string>();
  for (const reader of transcripts) {
    const own: string[] = [];
    const lines = { header: 0, damaged: 0, entry: 0 };
    for await (const entry of storedEntries(storage, reader, (other) => lines[other]++)) {
      lines.entry++;
      const identity = identityOf(entry);
      if (earlier.has(identity)) continue;
      if (reader !== transcripts.at(-1)) own.push(identity);
      yield entry;
    }
    if (lines.header + lines.damaged + lines.entry === 0 && !reader.wasBlank)
      throw new ThreadkeepError("SESSION_LOST", `${reader.name} was archived during the export, which is incomplete.`);
    if (lines.damaged > 0) report(`${reader.name}: skipped ${counted(lines.damaged, "unreadable line")}.`);
    for (const identity of own) earlier.add(identity);
  }
}
