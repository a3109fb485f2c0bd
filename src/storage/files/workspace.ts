import { constants } from "node:fs";
import { lstat, mkdir, open, readFile, realpath, rename, writeFile } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { retryRename } from "./retry-rename.js";

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const NEWLINE = 0x0a;

/** Adds notes, on a fresh line and durably, to a file that is named relative to the workspace. */
export async function appendNotes(workspace: string, file: string, notes: string): Promise<void> {
  try {
    const path = join(await folderInside(workspace, dirname(file)), basename(file));
    const handle = await open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0o600);
    try {
      const { size } = await handle.stat();
      const last = size === 0 ? NEWLINE : (await handle.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0];
      await handle.appendFile(`${last === NEWLINE ? "" : "\n"}${notes.trimEnd()}\n`);
      await handle.sync();
    } finally {
      await handle.close();
    }
  } catch (error) {
    throw new ThreadkeepError(
      "STORAGE_FAILED",
      `Notes could not be appended to ${join(workspace, file)}: ${messageOf(error)}. It must be a writable file ` +
        "inside the workspace, and not a link.",
      { cause: error },
    );
  }
}

/** Replaces a file, if there is one, with the lines that `keep` picks. They have their line ends, and stay byte for byte. */
export async function changeLines(
  workspace: string,
  file: string,
  keep: (lines: Buffer[]) => Promise<Buffer[]>,
): Promise<void> {
  try {
    const found = await lstat(join(workspace, file)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if (!found) return;
    const path = join(await folderInside(workspace, dirname(file)), basename(file));
    const bytes = await readFile(path, { encoding: "latin1", flag: O_RDONLY | O_NOFOLLOW });
    const lines = (bytes.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => Buffer.from(line, "latin1"));
    const kept = await keep(lines);
    if (kept.length === lines.length) return;
    const temporary = `${path}.tmp`;
    const flag = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;
    await writeFile(temporary, Buffer.concat(kept), { flag, mode: found.mode, flush: true });
    await retryRename(() => rename(temporary, path));
  } catch (error) {
    if (error instanceof ThreadkeepError) throw error;
    throw new ThreadkeepError(
      "STORAGE_FAILED",
      `Notes could not be taken out of ${join(workspace, file)}: ${messageOf(error)}. Make it a writable file ` +
        "inside the workspace, and retract again.",
      { cause: error },
    );
  }
}

/** Renames a folder of notes, if there is one. Where the new name is taken, it becomes a folder inside that one. */
export async function moveNotes(workspace: string, from: string, to: string): Promise<void> {
  const exists = (path: string): Promise<boolean> => lstat(join(workspace, path)).then(Boolean, () => false);
  try {
    if (!(await exists(from))) return;
    const source = join(await folderInside(workspace, dirname(from)), basename(from));
    const target = (await exists(to)) ? `${to}/${basename(from)}` : to;
    const destination = join(await folderInside(workspace, dirname(target)), basename(target));
    await retryRename(() => rename(source, destination));
  } catch (error) {
    throw new ThreadkeepError(
      "STORAGE_FAILED",
      `The notes in ${join(workspace, from)} could not be moved to ${to}: ${messageOf(error)}`,
      { cause: error },
    );
  }
}

/** Each level is checked before the next is made, so that not even a folder appears outside the workspace. */
export async function folderInside(workspace: string, relative: string): Promise<string> {
  const root = await realFolder(workspace);
  let folder = root;
  for (const name of relative.split("/")) {
    folder = await realFolder(join(folder, name));
    if (!join(folder, sep).startsWith(join(root, sep))) throw new Error(`${name} leads out of the workspace`);
  }
  return folder;
}

async function realFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  return realpath(path);
}

/** The text of a file in the workspace. */
export async function readWorkspaceFile(workspace: string, file: string): Promise<string> {
  return new TextDecoder().decode(await readFile(join(workspace, file)));
}
