import { recordsOf, removeSourcedNotes, sourcedNotes } from "../../storage/files/note-sources.js";
import { filesIn, keysRecordedFor, ownerRecordOf, removeFromWorkspace } from "../../storage/files/owned-notes.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { foldersOf, sharesFiles } from "../core/notes-key.js";
import type { Runtime } from "../core/runtime.js";
import type { Member } from "./own-logs.js";

export async function keysWithNotes({ workspace }: Runtime, owner: string): Promise<string[]> {
  return workspace ? keysRecordedFor(workspace, owner) : [];
}

export async function* notesOf(
  runtime: Runtime,
  key: string,
  row: SessionEntry | undefined,
): AsyncGenerator<{ file: string; text: string }> {
  const { workspace } = runtime;
  if (!workspace) return;
  if (sharesFiles(runtime, key)) yield* sourcedNotes(workspace, key);
  for (const folder of foldersOf(runtime, key, row)) yield* filesIn(workspace, folder);
}

/** The records go last, since the notes are found by them. */
export async function eraseNotes(
  runtime: Runtime,
  { key, owner }: Member,
  row: SessionEntry | undefined,
): Promise<void> {
  const { workspace } = runtime;
  if (!workspace) return;
  if (sharesFiles(runtime, key)) await removeSourcedNotes(workspace, key, "all");
  const records = [
    `${recordsOf(key)}.tmp`,
    recordsOf(key),
    ...(owner === undefined ? [] : [ownerRecordOf(owner, key)]),
  ];
  for (const file of [...foldersOf(runtime, key, row), ...records]) await removeFromWorkspace(workspace, file);
}
