import { realpath, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { Config } from "../../config/config.js";
import { findLog } from "../../conversation/find-log.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { fileStorage } from "../../storage/files/file-storage.js";
import { isLogName } from "../../storage/files/names.js";
import type { Storage } from "../../storage/storage.js";
import { keepersOf } from "../../store/log-class.js";
import { logNamesFor } from "../../store/log-names.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import { isSafeSessionId } from "../../transcript/log-name.js";
import { findSession } from "../shared/find-session.js";
import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { expandPath, loadSettings } from "../shared/settings.js";
import { withStore } from "../shared/stores.js";

/** A transcript, with its row if it has one. */
export interface Subject {
  storage: Storage;
  name: string;
  config: Config;
  key?: string;
  row?: SessionEntry;
  notes?: string[];
}

/** Finds what a file's path or a session's key names, and closes its storage after `work`. */
export async function withSubject<T>(
  io: Io,
  target: string,
  options: StoreOptions,
  work: (subject: Subject) => Promise<T>,
): Promise<T> {
  const path = expandPath(target, io);
  // A key can be anything, even too long for a path.
  const found = await stat(path).catch(() => undefined);
  if (found?.isFile()) {
    const config = await (await loadSettings(io, options.config)).config();
    const real = await realpath(path);
    const [storage, name] = [fileStorage({ dir: dirname(real) }), basename(real)];
    return work({ storage, name, config, ...(await rowNaming(storage, name)) }).finally(() => storage.close());
  }
  if (!target.startsWith("agent:") && isLogName(basename(path)))
    throw new ThreadkeepError("INVALID_ARGUMENT", `There is no file ${path}. Give a transcript or a session's key.`);
  return withStore(io, options, async (store) => {
    const { key, row } = await findSession(store, target);
    const { name } = await findLog(store.storage, row, key);
    return work({ storage: store.storage, name, config: await store.config(), key, row });
  });
}

/** The row in the file's own folder, which knows the window and why each compaction happened. */
async function rowNaming(storage: Storage, name: string): Promise<Pick<Subject, "key" | "row" | "notes">> {
  try {
    const holders = keepersOf(name).map((keeper) => storage.findRows({ tags: [TAG.log(keeper)] }));
    for (const [key, row] of (await Promise.all(holders)).flat()) {
      const mayBe = isSafeSessionId(row.sessionId) && logNamesFor(key, row).names.includes(name);
      if (mayBe && (await findLog(storage, row, key)).name === name) return { key, row };
    }
    return {};
  } catch (error) {
    return { notes: [`The store beside the transcript was not used. ${messageOf(error)}`] };
  }
}
