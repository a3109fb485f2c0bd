import { memoryFolderFor } from "../../compaction/memory-plan.js";
import { accountMissingFrom, UNKNOWN_ACCOUNT } from "../../routing/account.js";
import { recordDeletion } from "../../storage/files/note-files.js";
import { moveNotes } from "../../storage/files/workspace.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Runtime } from "./runtime.js";

const ID_FIELDS: Partial<Record<string, string>> = { group: "group", channel: "channelId", room: "room" };

/** The key that names a row's notes. One that lacks its account is the default account's once the row has gone. */
export function notesKeyOf({ addressOf }: Runtime, key: string, row: SessionEntry | undefined): string {
  const account = accountMissingFrom(key, row);
  if (account === undefined || account === UNKNOWN_ACCOUNT) return key;
  const { kind, channel, id, thread, topic } = parseSessionKey(key);
  if (channel === undefined || id === undefined) return key;
  const own = addressOf({ channel, account, [ID_FIELDS[kind] ?? "peer"]: id, thread, topic });
  return own.sharesAccounts ? key : own.key;
}

export function foldersOf(runtime: Runtime, key: string, row: SessionEntry | undefined): string[] {
  return [...new Set([key, notesKeyOf(runtime, key, row)])].map(memoryFolderFor);
}

/** The main chat's notes are in files that the host writes to as well, so only the recorded lines are its own. */
export const sharesFiles = ({ addressOf }: Runtime, key: string): boolean => key === addressOf({ main: true }).key;

/** Moves notes that were written under such a key to their owner's. */
export async function handOverNotes(runtime: Runtime, key: string, row: SessionEntry | undefined): Promise<void> {
  if (!runtime.workspace) return;
  const own = notesKeyOf(runtime, key, row);
  if (own !== key) await moveNotes(runtime.workspace, memoryFolderFor(key), memoryFolderFor(own));
}

/** Notes outlast a deleted chat's archives, so the workspace itself records that they are not the next chat's. */
export async function closeNotes(runtime: Runtime, key: string, row: SessionEntry): Promise<void> {
  const own = notesKeyOf(runtime, key, row);
  if (runtime.workspace) await recordDeletion(runtime.workspace, own, memoryFolderFor(own), runtime.now());
}
