import { ThreadkeepError } from "../../shared/error.js";
import { resolve } from "../../shared/platform/path.js";
import type { Storage } from "../storage.js";
import type { FileSystem } from "./file-system.js";
import { Folder } from "./folder.js";
import { Locks } from "./locks.js";
import { LogFinder } from "./log-finder.js";
import { folderLogs } from "./logs.js";
import { memoryFileSystem } from "./memory-file-system.js";
import { keyLockName, STORE } from "./names.js";
import { nodeFileSystem } from "./node-file-system.js";
import { purge } from "./purge.js";
import { RowStore } from "./row-store.js";

/** The options of `fileStorage`. */
export interface FileStorageOptions {
  /** Holds `sessions.json` and the transcripts. It is made on the first write. */
  dir: string;
  /** The real disk by default. */
  fs?: FileSystem;
}

/** Sessions in one folder, in OpenClaw's format. Any number of processes may share it. Calling this does no I/O. */
export function fileStorage({ dir, fs = nodeFileSystem() }: FileStorageOptions): Storage {
  if (typeof dir !== "string" || dir === "" || dir.includes("\0")) {
    throw new ThreadkeepError("INVALID_ARGUMENT", 'dir must be the path of a folder, such as "./sessions".');
  }
  const folder = new Folder(fs, resolve(dir));
  const locks = new Locks(folder);
  const rows = new RowStore(folder, locks);
  const logs = new LogFinder(folder);
  return {
    ...folderLogs(folder),
    listLogs: () => logs.find({}),
    findLogs: (query) => logs.find(query),
    locate: (log = STORE) => folder.path(log),
    getRow: async (key) => rows.get(key),
    listRows: async () => rows.list(),
    findRows: async (query) => rows.indexed().find(query),
    countRows: async (query) => rows.indexed().count(query),
    updateRow: (key, change, options) => rows.update(key, change, options),
    lock: async (key, options) => locks.acquire(keyLockName(key), `the session ${JSON.stringify(key)}`, options),
    purge: () => purge(folder, locks, rows, logs),
    // Key locks stay with their holders, who may belong to another manager on this storage.
    close: () => rows.close(),
  };
}

/**
 * The file storage on a disk in memory. What it holds outlasts `close`, and several managers may share it.
 *
 * @example
 * ```ts
 * import { memoryStorage } from "threadkeep";
 *
 * const sessions = createSessionManager({ storage: memoryStorage(), model, llm });
 * ```
 */
export function memoryStorage(): Storage {
  return fileStorage({ dir: "/memory", fs: memoryFileSystem() });
}
