import { chmod, constants, copyFile } from "node:fs/promises";
import type { Folder } from "../../storage/files/folder.js";
import { nodeFileSystem } from "../../storage/files/node-file-system.js";
import type { Lock, Storage } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { writerOf } from "../shared/transcripts.js";
import type { Findings } from "./findings.js";

export type KeyedRow = [key: string, row: SessionEntry];

/** What the checks of one store share. */
export interface Examination {
  storage: Storage;
  /** Only a file storage has one. */
  folder: Folder | undefined;
  staleMs: number;
  findings: Findings;
  signal: AbortSignal;
  progress(text: string): void;
}

/** Takes the locks of these keys without waiting. The work is given one, to make its writes under. */
export async function whileIdle<T>(
  { storage, staleMs, signal }: Examination,
  keys: readonly string[],
  work: (lock: Lock | undefined) => Promise<T>,
): Promise<T> {
  const locks: Lock[] = [];
  try {
    for (const key of new Set([...keys.map(writerOf), ...keys]))
      locks.push(await storage.lock(key, { acquireTimeoutMs: 0, staleMs, signal }));
    return await work(locks[0]);
  } finally {
    for (const lock of locks) await lock.release();
  }
}

/** Copies a file byte for byte, durably, and never over another. */
export async function keepOriginal(path: string, copy: string): Promise<string> {
  await copyFile(path, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  await chmod(copy, 0o600);
  await nodeFileSystem().sync(copy);
  return copy;
}
