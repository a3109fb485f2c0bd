import { joinBytes } from "../../shared/bytes.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { basename, dirname, join, resolve, sep } from "../../shared/platform/path.js";
import { retryRename } from "./retry-rename.js";
import { workspaceDisk } from "./workspace-disk.js";

const NEWLINE = 0x0a;

/** The absolute path. Where there is no disk it throws, so that a host learns of that before the first notes are due. */
export function resolveWorkspace(workspace: string): string {
  workspaceDisk();
  return resolve(workspace);
}

/** Adds notes, on a fresh line and durably, to a file that is named relative to the workspace. */
export async function appendNotes(workspace: string, file: string, notes: string): Promise<void> {
  const { O_APPEND, O_CREAT, O_NOFOLLOW, O_RDWR } = workspaceDisk().constants;
  try {
    const path = join(await folderInside(workspace, dirname(file)), basename(file));
    const handle = await workspaceDisk().open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0o600);
    try {
      const { size } = await handle.stat();
      const last = size === 0 ? NEWLINE : (await handle.read(new Uint8Array(1), 0, 1, size - 1)).buffer[0];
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
  keep: (lines: Uint8Array[]) => Promise<Uint8Array[]>,
): Promise<void> {
  const { O_CREAT, O_NOFOLLOW, O_RDONLY, O_TRUNC, O_WRONLY } = workspaceDisk().constants;
  try {
    const found = await workspaceDisk()
      .lstat(join(workspace, file))
      .catch((error: NodeJS.ErrnoException) => {
        if (error.code !== "ENOENT") throw error;
      });
    if (!found) return;
    const path = join(await folderInside(workspace, dirname(file)), basename(file));
    const lines = linesOf(await workspaceDisk().readFile(path, { flag: O_RDONLY | O_NOFOLLOW }));
    const kept = await keep(lines);
    if (kept.length === lines.length) return;
    const temporary = `${path}.tmp`;
    const flag = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;
    await workspaceDisk().writeFile(temporary, joinBytes(kept), { flag, mode: found.mode, flush: true });
    await retryRename(() => workspaceDisk().rename(temporary, path));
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

function linesOf(bytes: Uint8Array): Uint8Array[] {
  const lines: Uint8Array[] = [];
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    lines.push(bytes.subarray(start, end));
  }
  return lines;
}

/** Renames a folder of notes, if there is one. Where the new name is taken, it becomes a folder inside that one. */
export async function moveNotes(workspace: string, from: string, to: string): Promise<void> {
  const exists = (path: string): Promise<boolean> =>
    workspaceDisk()
      .lstat(join(workspace, path))
      .then(Boolean, () => false);
  try {
    if (!(await exists(from))) return;
    const source = join(await folderInside(workspace, dirname(from)), basename(from));
    const target = (await exists(to)) ? `${to}/${basename(from)}` : to;
    const destination = join(await folderInside(workspace, dirname(target)), basename(target));
    await retryRename(() => workspaceDisk().rename(source, destination));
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
  await workspaceDisk().mkdir(path, { recursive: true, mode: 0o700 });
  return workspaceDisk().realpath(path);
}

/** The text of a file in the workspace. */
export async function readWorkspaceFile(workspace: string, file: string): Promise<string> {
  return new TextDecoder().decode(await workspaceDisk().readFile(join(workspace, file)));
}
