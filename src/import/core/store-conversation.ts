import type { Lock, Storage } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import { keptByReset } from "../../store/carry-over.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Header } from "../../transcript/entry.js";
import { archiveName, erasedImportName, logNamesOf, resumePointName } from "../../transcript/log-name.js";
import type { Incoming, Transcript } from "./types.js";

interface Destination {
  storage: Storage;
  lock: Lock;
  signal: AbortSignal;
}

/** The destination holds something that the import would lose. */
export class Conflict extends Error {
  constructor(key: string) {
    super(`The destination has gone on with ${key}, or has another conversation there. It was left as it is.`);
  }
}

/** The destination had the conversation, and erased it. */
export class Erased extends Error {
  constructor(mark: string) {
    super(`It was erased in the destination. To import it all the same, delete ${mark}.`);
  }
}

/** How a stored log stands to the source. One that is `behind` has only the source's first entries, or is missing. */
type Standing = "behind" | "same" | "ahead" | "different";

const logOf = ({ sessionId }: { sessionId: string }): string => logNamesOf({ sessionId }).derived;

/** Writes the transcripts and then the row, each atomically, so it can be cut short anywhere. Tells whether it wrote. */
export async function storeConversation(to: Destination, incoming: Incoming): Promise<boolean> {
  const { storage, lock } = to;
  const { key, row, transcript, earlier = [], isUndated } = incoming;
  const name = logOf(row);
  const present = await storage.getRow(key);
  const mark = erasedImportName(row.sessionId);
  if (present?.sessionId !== row.sessionId && (await storage.statLog(mark))) throw new Erased(storage.locate(mark));
  if (present && present.sessionId !== row.sessionId) {
    // The key may follow the source into a new session only if nothing was added here to the old one.
    const ended = earlier.find(({ sessionId }) => sessionId === present.sessionId);
    if (!ended || ["ahead", "different"].includes(await standingOf(to, ended))) throw new Conflict(key);
  }
  const standing = transcript ? await standingOf(to, transcript) : "same";
  if (standing === "different") throw new Conflict(key);

  let wrote = false;
  let previousLog: string | undefined;
  for (const ended of earlier) {
    const archive = archiveName(logOf(ended), "reset", ended.endedAt);
    if (!(await storage.statLog(archive))) {
      if (await storage.statLog(erasedImportName(ended.sessionId))) continue;
      await storage.writeLog(archive, linesOf(to, ended, previousLog), { lock });
      wrote = true;
    }
    previousLog = archive;
  }
  const isBehind = standing === "behind";
  if (transcript && isBehind) await storage.writeLog(name, linesOf(to, transcript, previousLog), { lock });
  const isRowBehind = standing === "same" && !isUndated && present !== undefined && present.updatedAt < row.updatedAt;
  if (present?.sessionId === row.sessionId && !isBehind && !isRowBehind) return wrote;

  await storage.updateRow(key, (current) => merged(key, current, present, row), { lock, durable: true });
  // Its archive holds all of it.
  if (present && present.sessionId !== row.sessionId)
    for (const name of [resumePointName(logOf(present)), logOf(present)]) await storage.deleteLog(name, { lock });
  return true;
}

/** What the host has set on the row since an earlier import stays. */
function merged(
  key: string,
  current: SessionEntry | undefined,
  compared: SessionEntry | undefined,
  row: SessionEntry,
): SessionEntry {
  // Rows also change outside their key's lock.
  if (current?.sessionId !== compared?.sessionId) throw new Conflict(key);
  return { ...current, ...row, ...(current && keptByReset(current)), imported: true };
}

async function* linesOf(
  { signal }: Destination,
  transcript: Transcript,
  previousLog?: string,
): AsyncGenerator<string, void> {
  let isHeader = true;
  for await (const line of transcript.lines()) {
    signal.throwIfAborted();
    yield isHeader && previousLog ? linked(JSON.parse(line) as Header, previousLog) : line;
    isHeader = false;
  }
}

/** Leads from a session to the one before it, as after a reset. */
const linked = (header: Header, previousLog: string): string =>
  JSON.stringify({ ...header, threadkeep: { ...header.threadkeep, previousLog } });

async function standingOf(to: Destination, transcript: Transcript): Promise<Standing> {
  const { identityOf = (line: string): string => line } = transcript;
  const source = linesOf(to, transcript);
  let isHeader = true;
  try {
    for await (const stored of textsOf(to.storage, logOf(transcript), to.signal)) {
      const { value } = await source.next();
      if (value === undefined) return "ahead";
      // A header names a key, and keys can share a transcript.
      if (!isHeader && identityOf(value) !== identityOf(stored)) return "different";
      isHeader = false;
    }
    return isHeader || !(await source.next()).done ? "behind" : "same";
  } finally {
    await source.return();
  }
}
