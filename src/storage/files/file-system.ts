/** What a `FileSystem` says about a path. */
export interface FileStat {
  /** The inode. A file system may reuse it once the file is removed and closed. */
  id: number;
  isFile: boolean;
  bytes: number;
  /** Epoch milliseconds of the last write, or as set by `touch`. */
  modifiedAt: number;
  /** Epoch milliseconds of the last write or `touch`, whatever time that one set. */
  changedAt: number;
}

/**
 * What the file storage needs of a disk. Operations that take microseconds are synchronous, since the thread pool would
 * cost more than they do. Failures are thrown with Node's `code`, such as `ENOENT` or `ENOSPC`.
 */
export interface FileSystem {
  /** `undefined` if the path is missing. */
  stat(path: string): FileStat | undefined;
  /** The names in a folder. A missing folder has none. */
  list(dir: string): Promise<string[]>;
  /** Makes a folder and its parents with mode 0700. Gives the topmost one that it made, if any. */
  makeDir(dir: string): string | undefined;

  /**
   * Gives a descriptor. `read` needs the file to exist and `create` needs it not to (`EEXIST`); `append` creates it if
   * need be, and can read too. New files have mode 0600. Only `read` follows a symbolic link (`ELOOP`).
   */
  open(path: string, mode: "read" | "append" | "create"): number;
  statOpen(file: number): FileStat;
  /** Gives the number of bytes read, which may be short, and is 0 at the end of the file. */
  read(file: number, into: Uint8Array, position: number): number;
  /** Adds to the end of the file. Gives the number of bytes written, which may be short. */
  write(file: number, bytes: Uint8Array): number;
  close(file: number): void;

  /** Atomically, replacing any file at `to`. */
  rename(from: string, to: string): void;
  /** A hard link; `EEXIST` if `to` exists. It only saves time, so a disk that has none may always throw. */
  link(from: string, to: string): void;
  remove(path: string): void;
  touch(path: string, modifiedAt: number): void;

  /** Resolves once the file's content would survive a power cut. */
  sync(path: string): Promise<void>;
  /** Resolves once the folder's names would survive a power cut. */
  syncDir(dir: string): Promise<void>;
}
