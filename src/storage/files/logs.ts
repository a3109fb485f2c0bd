import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { ThreadkeepError } from "../../shared/error.js";
import { checkLine, type Logs } from "../rules.js";
import type { LogInfo } from "../storage.js";
import type { FileStat } from "./file-system.js";
import { type Folder, versionOf } from "./folder.js";
import { heldLock } from "./locks.js";
import { NEWLINE, readBackward, readForward } from "./log-reader.js";
import { checkLogName, isLogName } from "./names.js";
import { isHeldByOpenClaw, waitForOpenClaw } from "./openclaw-lock.js";

const STATS_PER_TICK = 500;

function infoOf(name: string, stat: FileStat): LogInfo {
  return { name, bytes: stat.bytes, modifiedAt: stat.modifiedAt, version: versionOf(stat) };
}

function terminate(line: string): string {
  checkLine(line);
  return `${line}\n`;
}

async function* terminateAll(lines: Iterable<string> | AsyncIterable<string>): AsyncIterable<string> {
  for await (const line of lines) yield terminate(line);
}

/** The log half of the storage. No file stays open between calls. */
export function folderLogs(folder: Folder): Logs {
  /** The files whose names are known to be durable, which saves flushing the folder on every turn. */
  const durableNames = new LRUCache<string, number>({ maxSize: 10_000, sizeCalculation: () => 1 });
  /** The version that the latest append left, which is known to end with a whole line. */
  let lastWritten: string | undefined;

  function statLog(name: string): LogInfo | undefined {
    checkLogName(name);
    const stat = folder.stat(name);
    return stat?.isFile ? infoOf(name, stat) : undefined;
  }

  return {
    statLog: async (name) => statLog(name),

    async listLogs() {
      const logs: LogInfo[] = [];
      for (const [index, name] of (await folder.fs.list(folder.dir)).entries()) {
        const log = isLogName(name) && statLog(name);
        if (log) logs.push(log);
        if ((index + 1) % STATS_PER_TICK === 0) await setImmediate();
      }
      return logs;
    },

    readLog: (name) => readForward(folder, name),

    readLogBackward: (name, before) => readBackward(folder, name, before),

    async appendLog(name, lines, options) {
      checkLogName(name);
      const text = lines.map(terminate).join("");
      const lock = heldLock(options?.lock);
      if (isHeldByOpenClaw(folder, name, lock?.options)) await waitForOpenClaw(folder, name, lock?.options);
      lock?.renew();
      return folder.using(folder.openToWrite(name, "append"), (file) => {
        const stat = folder.fs.statOpen(file);
        const { bytes } = stat;
        const version = versionOf(stat);
        const seen = options?.ifUnchanged;
        if (seen === null ? bytes > 0 : seen && seen.version !== version) {
          throw new ThreadkeepError(
            "LOG_CHANGED",
            `Another program is writing to ${folder.path(name)}. Stop it, and try again.`,
          );
        }
        if (bytes === 0) durableNames.delete(name);
        const torn = bytes > 0 && version !== lastWritten && folder.read(file, bytes - 1, bytes)[0] !== NEWLINE;
        const written = folder.write(file, torn ? `\n${text}` : text);
        const info = infoOf(name, folder.fs.statOpen(file));
        lastWritten = info.bytes === bytes + written ? info.version : undefined;
        return info;
      });
    },

    async syncLog(name) {
      checkLogName(name);
      const stat = folder.stat(name);
      if (!stat) return;
      await Promise.all([folder.syncContent(name), durableNames.get(name) !== stat.id && folder.syncNames()]);
      durableNames.set(name, stat.id);
    },

    async writeLog(name, lines, options) {
      checkLogName(name);
      const lock = heldLock(options?.lock);
      await waitForOpenClaw(folder, name, lock?.options);
      const stat = await folder.replace(name, terminateAll(lines), () => lock?.renew());
      durableNames.delete(name);
      await folder.syncNames();
      durableNames.set(name, stat.id);
      return infoOf(name, stat);
    },

    async renameLog(name, newName, options) {
      checkLogName(newName);
      heldLock(options?.lock)?.renew();
      if (!statLog(name) || name === newName) return;
      if (folder.stat(newName)) {
        const message = `Cannot rename ${name}: ${folder.path(newName)} exists. Choose another name.`;
        throw new ThreadkeepError("STORAGE_FAILED", message);
      }
      durableNames.delete(name);
      durableNames.delete(newName);
      folder.fs.rename(folder.path(name), folder.path(newName));
    },

    async deleteLog(name, options) {
      checkLogName(name);
      heldLock(options?.lock)?.renew();
      durableNames.delete(name);
      folder.remove(name);
    },
  };
}
