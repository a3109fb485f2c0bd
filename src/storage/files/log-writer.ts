import { ThreadkeepError } from "../../shared/error.js";
import type { LogInfo } from "../storage.js";
import { tryTo } from "./failures.js";
import type { FileStat } from "./file-system.js";
import { type Folder, versionOf } from "./folder.js";
import { NEWLINE } from "./log-reader.js";

export function infoOf(name: string, stat: FileStat): LogInfo {
  return { name, bytes: stat.bytes, modifiedAt: stat.modifiedAt, version: versionOf(stat) };
}

/** Appends to logs. The last one stays open until `close`, since a turn writes to it several times. */
export class LogWriter {
  readonly #folder: Folder;
  readonly #onEmpty: (name: string) => void;
  #open: { name: string; file: number } | undefined;
  /** The version that the latest append left, which is known to end with a whole line. */
  #lastWritten: string | undefined;

  /** `onEmpty` hears of a log that is about to get its first line, and so may be a new file. */
  constructor(folder: Folder, onEmpty: (name: string) => void) {
    this.#folder = folder;
    this.#onEmpty = onEmpty;
  }

  /** `seen` is what the caller last saw of the log, or `null` for an empty one. */
  append(name: string, text: string, seen: Pick<LogInfo, "version"> | null | undefined): LogInfo {
    const folder = this.#folder;
    const { file, bytes, version } = this.#opened(name);
    if (seen === null ? bytes > 0 : seen && seen.version !== version) {
      const message = `Another program is writing to ${folder.path(name)}. Stop it, and try again.`;
      throw new ThreadkeepError("LOG_CHANGED", message);
    }
    if (bytes === 0) this.#onEmpty(name);
    const isTorn = bytes > 0 && version !== this.#lastWritten && folder.read(file, bytes - 1, bytes)[0] !== NEWLINE;
    const written = folder.write(file, isTorn ? `\n${text}` : text);
    const info = infoOf(name, folder.fs.statOpen(file));
    this.#lastWritten = info.bytes === bytes + written ? info.version : undefined;
    return info;
  }

  /** A write that did not reach the disk fails the log's flush, so a failure here tells nothing new. */
  readonly close = (): void => {
    const open = this.#open;
    this.#open = undefined;
    if (open) tryTo(() => this.#folder.fs.close(open.file));
  };

  /** The open file serves only while the name still leads to it, as we left it. An editor may have replaced it. */
  #opened(name: string): { file: number; bytes: number; version: string } {
    const stat = this.#open?.name === name ? this.#folder.stat(name) : undefined;
    if (this.#open && stat && versionOf(stat) === this.#lastWritten)
      return { file: this.#open.file, bytes: stat.bytes, version: this.#lastWritten };
    this.close();
    const file = this.#folder.openToWrite(name, "append");
    this.#open = { name, file };
    const found = this.#folder.fs.statOpen(file);
    return { file, bytes: found.bytes, version: versionOf(found) };
  }
}
