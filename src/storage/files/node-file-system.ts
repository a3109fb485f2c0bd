import type { Stats } from "node:fs";
import fse from "fs-extra";
import type { FileStat, FileSystem } from "./file-system.js";

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDONLY, O_RDWR, O_WRONLY } = fse.constants;
const FLAGS = { read: O_RDONLY, append: O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, create: O_WRONLY | O_CREAT | O_EXCL };
/** Windows flushes only what is open for writing, and cannot flush a folder. */
const WINDOWS = process.platform === "win32";

function fileStatOf(stats: Stats): FileStat {
  return {
    id: stats.ino,
    isFile: stats.isFile(),
    bytes: stats.size,
    modifiedAt: stats.mtimeMs,
    changedAt: stats.ctimeMs,
  };
}

async function flush(path: string): Promise<void> {
  const file = fse.openSync(path, WINDOWS ? O_RDWR : O_RDONLY);
  try {
    await fse.fsync(file);
  } finally {
    fse.closeSync(file);
  }
}

/** The real disk. */
export function nodeFileSystem(): FileSystem {
  return {
    stat(path) {
      const stats = fse.statSync(path, { throwIfNoEntry: false });
      return stats && fileStatOf(stats);
    },
    list: async (dir) => (fse.statSync(dir, { throwIfNoEntry: false }) ? fse.readdir(dir) : []),
    makeDir: (dir) => fse.mkdirSync(dir, { recursive: true, mode: 0o700 }),
    open: (path, mode) => fse.openSync(path, FLAGS[mode], 0o600),
    statOpen: (file) => fileStatOf(fse.fstatSync(file)),
    read: (file, into, position) => fse.readSync(file, into, 0, into.length, position),
    write: (file, bytes) => fse.writeSync(file, bytes),
    close: (file) => fse.closeSync(file),
    rename: (from, to) => fse.renameSync(from, to),
    remove: (path) => fse.unlinkSync(path),
    touch: (path, modifiedAt) => fse.utimesSync(path, modifiedAt / 1000, modifiedAt / 1000),
    sync: flush,
    syncDir: async (dir) => (WINDOWS ? undefined : flush(dir)),
  };
}
