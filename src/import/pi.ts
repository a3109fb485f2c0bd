import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { sessionKeyFor } from "../routing/resolve-target.js";
import { ownerFields } from "../routing/route-fields.js";
import type { Id } from "../routing/target.js";
import { messageOf, ThreadkeepError } from "../shared/error.js";
import { fileStorage } from "../storage/files/file-storage.js";
import type { Storage } from "../storage/storage.js";
import { textsOf } from "../storage/texts-of.js";
import { type Lines, surveyOf, timeOf, transcriptOf } from "./core/foreign-transcript.js";
import { Job } from "./core/job.js";
import { stableId } from "./core/stable-id.js";
import type { ImportOptions, ImportReport, Incoming } from "./core/types.js";

/** The options of `importPi`. */
export interface ImportPiOptions extends ImportOptions {
  /** Whose chats they become. */
  owner?: Id;
}

/** Imports a pi session file, or each one under a folder, as the chat that has the session's id. */
export async function importPi(path: string, to: Storage, options: ImportPiOptions = {}): Promise<ImportReport> {
  const job = new Job(to, options);
  const source = job.sourceAt(path);
  const keyOf = (chat: string): string =>
    sessionKeyFor({ chat, ...("owner" in options && { owner: options.owner }) }, { agentId: job.agent });
  // A bad owner is the caller's fault, and not each file's.
  keyOf("any");
  const files = (await stat(source)).isDirectory() ? await sessionFilesIn(job, source) : [source];
  if (files.length === 0)
    throw new ThreadkeepError("INVALID_ARGUMENT", `${source} has no .jsonl file. pi's are in ~/.pi/agent/sessions.`);
  await job.bringIn(files, files.length, (file) => readSession(job, file, keyOf));
  return job.report;
}

/** Links to folders are not followed, since they can lead in a circle. */
async function sessionFilesIn(job: Job, dir: string, files: string[] = []): Promise<string[]> {
  job.signal.throwIfAborted();
  const entries = await readdir(dir, { withFileTypes: true }).catch((error) => {
    job.skip(dir, "invalid", `It cannot be read. ${messageOf(error)}`);
    return [];
  });
  for (const entry of entries) {
    const path = join(dir, entry.name);
    if (entry.isDirectory()) await sessionFilesIn(job, path, files);
    else if (/\.jsonl$/i.test(entry.name) && (entry.isFile() || entry.isSymbolicLink())) files.push(path);
    else job.skip(path, "left-out", "It is not a .jsonl file.");
  }
  return files;
}

async function readSession(job: Job, file: string, keyOf: (chat: string) => string): Promise<Incoming> {
  const folder = fileStorage({ dir: dirname(file) });
  const source: Lines = () => textsOf(folder, basename(file));
  const survey = await surveyOf(job, file, source);
  const { header, lastAt, name } = survey;
  if (typeof header?.id !== "string") {
    const expected = 'a line of UTF-8 with "type":"session" and an id';
    throw new ThreadkeepError("TRANSCRIPT_VERSION", `It is not a pi session, which begins with ${expected}.`);
  }
  const key = keyOf(header.id);
  // pi's ids can be chosen, so two owners may have the same one.
  const sessionId = stableId(key);
  const sessionStartedAt = timeOf(header.timestamp) || lastAt;
  const updatedAt = lastAt || sessionStartedAt;
  const times = { sessionStartedAt, updatedAt, lastInteractionAt: updatedAt };
  const row = { sessionId, ...times, ...ownerFields(key), ...(name && { label: name }) };
  return { key, row, transcript: transcriptOf(key, sessionId, survey, source) };
}
