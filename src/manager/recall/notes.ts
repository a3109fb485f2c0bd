import { LRUCache } from "lru-cache";
import type { Source } from "../../recall/corpus.js";
import type { Found } from "../../recall/found.js";
import type { MemoryNote } from "../../recall/original.js";
import type { Query } from "../../recall/query.js";
import { rank } from "../../recall/ranking.js";
import { SmallCorpus } from "../../recall/small-corpus.js";
import { hashOf } from "../../shared/hash.js";
import { wallClock } from "../../shared/local-time.js";
import { memoByIdentity } from "../../shared/memo.js";
import { sumOf } from "../../shared/numbers.js";
import { type NoteFile, noteFilesIn, readNoteFile, readRecords, statNotes } from "../../storage/files/note-files.js";
import { byFlush, type Flush, recordsOf } from "../../storage/files/note-sources.js";
import { type ResetReason, resetTimesOf } from "../../store/reset-times.js";
import { foldersOf, notesKeyOf, sharesFiles } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";
import { ALL_RESETS, type Chat, type NoteOrigin, withinWalls } from "./note-walls.js";

export type Note = Source & NoteOrigin & { id: string; file: string; isLeft: boolean };

/** A chat's notes that search can reach, as of one state of its files and walls. */
interface Shelf {
  version: string;
  /** The shared files that its records name. */
  shared: string[];
  notes: Note[];
  corpus: SmallCorpus<Note>;
}

/** Notes are indexed in memory by each process, so only the newest files are searched. */
const MOST_SEARCHED_BYTES = 2 * 1024 * 1024;
const CACHED_CHARACTERS = 4 * MOST_SEARCHED_BYTES;
const NOTE_ID = "note-";

const shelvesOf = memoByIdentity(
  (_: Runtime) =>
    new LRUCache<string, Shelf>({
      maxSize: CACHED_CHARACTERS,
      sizeCalculation: ({ notes }) => 1000 + sumOf(notes, ({ text }) => text.length),
    }),
);

const readableWorkspace = ({ workspace, config }: Runtime): string | undefined =>
  config.compaction.memoryFlush.workspaceAccess === "none" ? undefined : workspace;

/** For the host, which may read past any reset. */
export async function readNotes({ runtime, handle, signal }: Task): Promise<MemoryNote[]> {
  const workspace = readableWorkspace(runtime);
  if (!workspace) return [];
  const notes = await load(runtime, workspace, await handle.current(signal), ALL_RESETS, Infinity);
  return notes.map(({ id, file, time, text }) => ({ id, file, time: new Date(time).toISOString(), text }));
}

/** The best passages of a chat's notes. A flush that began at one of the entries `inView` has nothing new to tell. */
export async function findInNotes(
  runtime: Runtime,
  chat: Chat,
  query: Query,
  { limit, perSource, inView }: { limit: number; perSource?: number; inView?: (id: string) => boolean },
): Promise<Found[]> {
  const { corpus } = (await shelfOf(runtime, chat)) ?? {};
  if (!corpus) return [];
  const accepts = (passage: number): boolean => !inView?.(corpus.at(passage).source.first ?? "");
  return rank(query, corpus.corpusFor(query.terms), { limit, perSource, accepts }).map(({ passage, score }) => {
    const { source, start, end } = corpus.at(passage);
    const { id, role, file, time, text } = source;
    return { id, role, file, time, text, start, end, score };
  });
}

export async function noteById(runtime: Runtime, chat: Chat, id: string): Promise<Note | undefined> {
  if (!id.startsWith(NOTE_ID)) return undefined;
  return (await shelfOf(runtime, chat))?.notes.find((note) => note.id === id);
}

async function shelfOf(runtime: Runtime, chat: Chat): Promise<Shelf | undefined> {
  const workspace = readableWorkspace(runtime);
  const { key, row } = chat;
  if (!workspace || !row) return undefined;
  const shelves = shelvesOf(runtime);
  const known = shelves.get(key);
  // The files are looked at before they are read, so a change in between shows the next time.
  const versionWith = async (shared: string[]): Promise<string> => {
    const files = await filesOf(runtime, workspace, chat, [recordsOf(key), ...shared]);
    return files.length > 0 ? hashOf(JSON.stringify([resetTimesOf(row), files])) : "";
  };
  const seen = await versionWith(known?.shared ?? []);
  if (seen === known?.version) return known;
  shelves.delete(key);
  if (!seen) return undefined;
  const shared = sharedFilesOf(runtime, key, (await readRecords(workspace, key)).flushes);
  const version = await versionWith(shared);
  const all = await load(runtime, workspace, chat, runtime.config.recall.acrossResets, MOST_SEARCHED_BYTES);
  const notes = all.filter(({ isLeft }) => !isLeft);
  const newest = new Map(notes.map((note) => [note.text, note]));
  const corpus = new SmallCorpus(notes.filter((note) => newest.get(note.text) === note));
  const shelf = { version, shared, notes, corpus };
  shelves.set(key, shelf);
  return shelf;
}

const isShared = (file: string): boolean => file.split("/").length === 2;

function sharedFilesOf(runtime: Runtime, key: string, flushes: readonly Flush[]): string[] {
  return sharesFiles(runtime, key) ? [...new Set(flushes.map(({ file }) => file))].filter(isShared) : [];
}

async function filesOf(runtime: Runtime, workspace: string, chat: Chat, more: string[]): Promise<NoteFile[]> {
  const files = await Promise.all([
    ...foldersOf(runtime, chat.key, chat.row).map((folder) => noteFilesIn(workspace, folder)),
    ...more.map(async (file) => (await statNotes(workspace, file)) ?? []),
  ]);
  return files.flat();
}

const dayOf = (file: string): string | undefined => /\/(\d{4}-\d\d-\d\d)[^/]*$/.exec(file)?.[1];

/** Oldest first, from the newest files that together have at most `mostBytes`. */
async function load(
  runtime: Runtime,
  workspace: string,
  chat: Chat,
  crossed: readonly ResetReason[],
  mostBytes: number,
): Promise<Note[]> {
  const keys = new Set([chat.key, notesKeyOf(runtime, chat.key, chat.row)]);
  const records = await Promise.all([...keys].map((key) => readRecords(workspace, key)));
  const flushes = records.flatMap((each) => each.flushes);
  const { timeZone } = runtime.config.session.reset ?? {};
  const files = (await filesOf(runtime, workspace, chat, sharedFilesOf(runtime, chat.key, flushes)))
    .map((found) => ({ ...found, time: noonOf(dayOf(found.file), timeZone) || found.modifiedAt }))
    .sort((a, b) => b.time - a.time);
  const notes: Note[] = [];
  let room = mostBytes;
  for (const { file, bytes, time } of files) {
    if (bytes > room) continue;
    room -= bytes;
    const own = flushes.filter((flush) => flush.file === file);
    const { written, rest } = byFlush(await readNoteFile(workspace, file), own);
    const add = (text: string, { at, sources }: Partial<Flush> = {}): void => {
      if (!text.trim()) return;
      const id = NOTE_ID + hashOf(JSON.stringify([chat.key, file, at, text]), 10);
      const origin = { at, first: sources?.[0], day: dayOf(file) };
      const isLeft = sources?.some((source) => records.some(({ left }) => left.has(source))) ?? false;
      notes.push({ id, role: "note", file, isLeft, time: at ?? time, text: text.trim(), ...origin });
    };
    // Anybody may write to the main chat's files.
    if (!isShared(file)) add(rest);
    for (const [index, text] of written.entries()) add(text, own[index]);
  }
  notes.sort((a, b) => a.time - b.time);
  const deletedAt = Math.max(...records.map((each) => each.deletedAt));
  return withinWalls(runtime, chat, { notes, deletedAt }, crossed);
}

/** NaN if there is no such day. */
function noonOf(day: string | undefined, timeZone: string | undefined): number {
  const noon = Date.parse(`${day}T12:00Z`);
  return noon && 2 * noon - wallClock(noon, timeZone).getTime();
}
