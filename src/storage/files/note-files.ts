import { isObject, parseJson } from "../../shared/json.js";
import { join } from "../../shared/platform/path.js";
import { byFlush, type Flush, flushIn, recordsOf } from "./note-sources.js";
import { entryAt, failed } from "./owned-notes.js";
import { appendNotes, readWorkspaceFile } from "./workspace.js";
import { workspaceDisk } from "./workspace-disk.js";

export interface NoteFile {
  file: string;
  bytes: number;
  modifiedAt: number;
  /** Differs after any change. */
  version: string;
}

/** Editors leave backups, swap files and the like beside the notes. */
const NOTES = /^[^.].*\.md$/i;

/** A plain file of the workspace. A link is none, since it may lead to another chat's notes. */
export async function statNotes(workspace: string, file: string): Promise<NoteFile | undefined> {
  const found = await entryAt(workspace, file);
  if (!found?.isFile()) return undefined;
  const { size, mtimeMs, ctimeMs, ino } = found;
  return { file, bytes: Number(size), modifiedAt: Number(mtimeMs), version: [size, mtimeMs, ctimeMs, ino].join() };
}

/** The Markdown files in a folder and below it, without reading them. */
export async function noteFilesIn(workspace: string, folder: string): Promise<NoteFile[]> {
  if (!(await entryAt(workspace, folder))?.isDirectory()) return [];
  const entries = await workspaceDisk()
    .readdir(join(workspace, folder), { withFileTypes: true })
    .catch(orNone(workspace, folder, []));
  const found = entries.map(async (entry) => {
    const file = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return noteFilesIn(workspace, file);
    return (NOTES.test(entry.name) && (await statNotes(workspace, file))) || [];
  });
  return (await Promise.all(found)).flat();
}

/** An erasure may remove a file at any moment. */
const orNone =
  <T>(workspace: string, file: string, none: T) =>
  (error: NodeJS.ErrnoException): T =>
    error.code === "ENOENT" ? none : failed(workspace, file)(error);

export async function readNoteFile(workspace: string, file: string): Promise<string> {
  if (!(await statNotes(workspace, file))) return "";
  return readWorkspaceFile(workspace, file).catch(orNone(workspace, file, ""));
}

export interface NoteRecords {
  flushes: Flush[];
  /** When the key's chat was last deleted, or -Infinity. */
  deletedAt: number;
}

export async function readRecords(workspace: string, key: string): Promise<NoteRecords> {
  const records: NoteRecords = { flushes: [], deletedAt: -Infinity };
  for (const line of (await readNoteFile(workspace, recordsOf(key))).split("\n")) {
    const flush = flushIn(line);
    const other = flush ? undefined : parseJson(line);
    if (flush) records.flushes.push(flush);
    else if (isObject(other) && typeof other.deletedAt === "number") records.deletedAt = other.deletedAt;
  }
  return records;
}

/** Does nothing for a chat that has no folder of notes. */
export async function recordDeletion(workspace: string, key: string, folder: string, deletedAt: number): Promise<void> {
  if (await entryAt(workspace, folder)) await appendNotes(workspace, recordsOf(key), JSON.stringify({ deletedAt }));
}

/** The lines of a file that none of a key's flushes is known to have written. */
export async function unrecordedIn(workspace: string, key: string, file: string): Promise<string[]> {
  const text = await readNoteFile(workspace, file);
  const flushes = text ? (await readRecords(workspace, key)).flushes.filter((flush) => flush.file === file) : [];
  return byFlush(text, flushes).rest.split("\n");
}
