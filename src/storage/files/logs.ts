import { ThreadkeepError } from "../../shared/error.js";
import { recentOf } from "../../shared/recent.js";
import { checkLine, type Logs } from "../rules.js";
import type { LogInfo } from "../storage.js";
import type { Folder } from "./folder.js";
import { heldLock } from "./locks.js";
import { readBackward, readForward } from "./log-reader.js";
import { infoOf, LogWriter } from "./log-writer.js";
import { checkLogName } from "./names.js";
import { isHeldByOpenClaw, waitForOpenClaw } from "./openclaw-lock.js";
import { retryRename } from "./retry-rename.js";

function terminate(line: string): string {
  checkLine(line);
  return `${line}\n`;
}

async function* terminateAll(lines: Iterable<string> | AsyncIterable<string>): AsyncIterable<string> {
  for await (const line of lines) yield terminate(line);
}

/** The log half of the storage. One file at most stays open between calls, and only while its lock is held. */
export function folderLogs(folder: Folder): Omit<Logs, "listLogs"> {
  /** The files whose names are known to be durable, which saves flushing the folder on every turn. */
  const durableNames = recentOf<number>(10_000);
  const writer = new LogWriter(folder, (name) => durableNames().delete(name));

  function statLog(name: string): LogInfo | undefined {
    checkLogName(name);
    const stat = folder.stat(name);
    return stat?.isFile ? infoOf(name, stat) : undefined;
  }

  return {
    statLog: async (name) => statLog(name),

    readLog: (name) => readForward(folder, name),

    readLogBackward: (name, before) => readBackward(folder, name, before),

    async appendLog(name, lines, options) {
      checkLogName(name);
      const text = lines.map(terminate).join("");
      const lock = heldLock(options?.lock);
      if (isHeldByOpenClaw(folder, name, lock?.options)) await waitForOpenClaw(folder, name, lock?.options);
      lock?.renew();
      if (lock) lock.onRelease = writer.close;
      try {
        return writer.append(name, text, options?.ifUnchanged);
      } finally {
        if (!lock) writer.close();
      }
    },

    async syncLog(name) {
      checkLogName(name);
      const stat = folder.stat(name);
      if (!stat) return;
      await Promise.all([folder.syncContent(name), durableNames().get(name) !== stat.id && folder.syncNames()]);
      durableNames().set(name, stat.id);
    },

    async writeLog(name, lines, options) {
      checkLogName(name);
      const lock = heldLock(options?.lock);
      await waitForOpenClaw(folder, name, lock?.options);
      writer.close();
      const stat = await folder.replace(name, terminateAll(lines), () => lock?.renew());
      durableNames().delete(name);
      await folder.syncNames();
      durableNames().set(name, stat.id);
      return infoOf(name, stat);
    },

    async renameLog(name, newName, options) {
      checkLogName(newName);
      await retryRename(() => {
        heldLock(options?.lock)?.renew();
        if (!statLog(name) || name === newName) return;
        if (folder.stat(newName)) {
          const message = `Cannot rename ${name}: ${folder.path(newName)} exists. Choose another name.`;
          throw new ThreadkeepError("STORAGE_FAILED", message);
        }
        durableNames().delete(name);
        durableNames().delete(newName);
        writer.close();
        folder.fs.rename(folder.path(name), folder.path(newName));
      });
    },

    async deleteLog(name, options) {
      checkLogName(name);
      heldLock(options?.lock)?.renew();
      durableNames().delete(name);
      writer.close();
      folder.remove(name);
    },
  };
}
