import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import type { FileSystem } from "./file-system.js";

const systemCodeOf = (error: unknown): unknown => (isObject(error) ? error.code : undefined);

/** Whether a coded error came from the operating system's error `code`. */
export function causedBy(error: unknown, code: string): boolean {
  return error instanceof ThreadkeepError && systemCodeOf(error.cause) === code;
}

/** Gives `undefined` if the action fails with the operating system's error `code`. */
export function unless<T>(code: string, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (causedBy(error, code)) return undefined;
    throw error;
  }
}

/** For tidying up whose failure loses nothing, and must not hide the outcome of the work before it. */
export function tryTo(action: () => void): void {
  try {
    action();
  } catch {}
}

/** The same file system, failing with coded errors. Errors from the host's own callbacks never pass through here. */
export function withCodedErrors(fs: FileSystem, dir: string): FileSystem {
  function fail(cause: unknown): never {
    const linked = systemCodeOf(cause) === "ELOOP";
    const advice = linked
      ? "Writes do not follow symbolic links; replace the link with the file itself."
      : "Check the disk's free space and the folder's permissions, then try again.";
    const message = `Cannot use the session folder ${dir}: ${messageOf(cause)}. ${advice}`;
    throw new ThreadkeepError(linked ? "UNSAFE_ID" : "STORAGE_FAILED", message, { cause });
  }
  function coded<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      return fail(error);
    }
  }
  return {
    stat: (path) => coded(() => fs.stat(path)),
    list: (path) => coded(() => fs.list(path).catch(fail)),
    makeDir: (path) => coded(() => fs.makeDir(path)),
    open: (path, mode) => coded(() => fs.open(path, mode)),
    statOpen: (file) => coded(() => fs.statOpen(file)),
    read: (file, into, position) => coded(() => fs.read(file, into, position)),
    write: (file, bytes) => coded(() => fs.write(file, bytes) || noProgress()),
    close: (file) => coded(() => fs.close(file)),
    rename: (from, to) => coded(() => fs.rename(from, to)),
    link: (from, to) => coded(() => fs.link(from, to)),
    remove: (path) => coded(() => fs.remove(path)),
    touch: (path, modifiedAt) => coded(() => fs.touch(path, modifiedAt)),
    sync: (path) => coded(() => fs.sync(path).catch(fail)),
    syncDir: (path) => coded(() => fs.syncDir(path).catch(fail)),
  };
}

function noProgress(): never {
  throw new Error("the disk accepted no bytes");
}
