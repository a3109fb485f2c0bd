import type { Dirent, Stats } from "node:fs";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { hashOf } from "../../shared/hash.js";
import { parseJson } from "../../shared/json.js";
import { basename, dirname, join } from "../../shared/platform/path.js";
import { appendNotes, folderInside } from "./workspace.js";
import { workspaceDisk } from "./workspace-disk.js";

// Notes outlast their chat's row and archives, so the workspace itself records which keys are an owner's.

const folderOf = (owner: string): string => `.threadkeep/owners/${hashOf(owner, 16)}`;
export const ownerRecordOf = (owner: string, key: string): string => `${folderOf(owner)}/${hashOf(key, 16)}.json`;

export async function recordOwner(workspace: string, owner: string, key: string): Promise<void> {
  const file = ownerRecordOf(owner, key);
  if (!(await entryAt(workspace, file))?.size) await appendNotes(workspace, file, JSON.stringify(key));
}

export async function keysRecordedFor(workspace: string, owner: string): Promise<string[]> {
  const keys: string[] = [];
  for await (const { text } of filesIn(workspace, folderOf(owner))) {
    const key = parseJson(text.split("\n")[0] ?? "");
    if (typeof key === "string") keys.push(key);
  }
  return keys;
}

/** The files in a folder of the workspace and below it. Links are not followed. */
export async function* filesIn(workspace: string, folder: string): AsyncGenerator<{ file: string; text: string }> {
  if (!(await entryAt(workspace, folder))?.isDirectory()) return;
  const entries: Dirent[] = await workspaceDisk()
    .readdir(join(workspace, folder), { withFileTypes: true })
    .catch(failed(workspace, folder));
  for (const entry of entries) {
    const file = `${folder}/${entry.name}`;
    if (entry.isFile())
      yield {
        file,
        text: await workspaceDisk().readFile(join(workspace, file), "utf8").catch(failed(workspace, file)),
      };
    else yield* filesIn(workspace, file);
  }
}

/** Removes a file or a whole folder, if it is there. */
export async function removeFromWorkspace(workspace: string, file: string): Promise<void> {
  if (!(await entryAt(workspace, file))) return;
  await folderInside(workspace, dirname(file))
    .then((folder) => workspaceDisk().rm(join(folder, basename(file)), { recursive: true, force: true }))
    .catch(failed(workspace, file));
}

export function entryAt(workspace: string, file: string): Promise<Stats | undefined> {
  return workspaceDisk()
    .lstat(join(workspace, file))
    .catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" || error.code === "ENOTDIR" ? undefined : failed(workspace, file)(error),
    );
}

export const failed =
  (workspace: string, file: string) =>
  (cause: unknown): never => {
    const message = `The notes in ${join(workspace, file)} are out of reach: ${messageOf(cause)}`;
    throw new ThreadkeepError("STORAGE_FAILED", message, { cause });
  };
