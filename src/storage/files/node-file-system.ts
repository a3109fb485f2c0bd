import fs, { type Stats } from "node:fs";
import { sleep } from "../../shared/timers.js";
import type { FileStat, FileSystem } from "./file-system.js";

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDONLY, O_RDWR, O_WRONLY } = fs.constants;
const FLAGS = { read: O_RDONLY, append: O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, create: O_WRONLY | O_CREAT | O_EXCL };
/** Windows flushes only what is open for writing, and cannot flush a folder. */
const WINDOWS = process.platform === "win32";
const LONGEST_PAUSE_MS = 30_000;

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
  const file = fs.openSync(path, WINDOWS ? O_RDWR : O_RDONLY);
  try {
    await new Promise<void>((resolve, reject) => fs.fsync(file, (error) => (error ? reject(error) : resolve())));
  } finally {
    fs.closeSync(file);
  }
}

/** It waits out a shortage of descriptors, since that passes as other work ends. */
async function list(dir: string): Promise<string[]> {
  for (let pause = 1; ; pause *= 2) {
    try {
      return fs.statSync(dir, { throwIfNoEntry: false }) ? await fs.promises.readdir(dir) : [];
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if ((code !== "EMFILE" && code !== "ENFILE") || pause > LONGEST_PAUSE_MS) throw error;
    }
    await sleep(pause);
  }
}

/** The real disk. */
export function nodeFileSystem(): FileSystem {
  return {
    stat(path) {
      const stats = fs.statSync(path, { throwIfNoEntry: false });
      return stats && fileStatOf(stats);
    },
    list,
    makeDir: (dir) => fs.mkdirSync(dir, { recursive: true, mode: 0o700 }),
    open: (path, mode) => fs.openSync(path, FLAGS[mode], 0o600),
    statOpen: (file) => fileStatOf(fs.fstatSync(file)),
    read: (file, into, position) => fs.readSync(file, into, 0, into.length, position),
    write: (file, bytes) => fs.writeSync(file, bytes),
    close: (file) => fs.closeSync(file),
    rename: (from, to) => fs.renameSync(from, to),
    link: (from, to) => fs.linkSync(from, to),
    remove: (path) => fs.unlinkSync(path),
    touch: (path, modifiedAt) => fs.utimesSync(path, modifiedAt / 1000, modifiedAt / 1000),
    sync: flush,
    syncDir: async (dir) => (WINDOWS ? undefined : flush(dir)),
  };
}
