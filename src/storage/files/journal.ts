import { decodeUtf8 } from "../../shared/platform/bytes.js";
import { tryTo } from "./failures.js";
import type { Folder } from "./folder.js";
import { NEWLINE } from "./log-reader.js";
import { JOURNAL } from "./names.js";
import { parseObject } from "./parse-object.js";
import { isPatch, type RowPatch } from "./row-patch.js";

/**
 * One journal file, read as it grows. Its first line is `{ base }`, the version of `sessions.json` that its patches
 * were made against. A fold adds `{ replaced }`, the version that it put an end to, just before removing the file.
 */
export class Journal {
  /** Stays unique to this file for as long as we keep it open. */
  readonly id: number;
  base: unknown;
  replaced: unknown;
  /** How much of the file we have seen. */
  bytes = 0;
  nameIsDurable = false;
  readonly #folder: Folder;
  readonly #reader: number;
  #writer: number | undefined;
  /** The end of the last whole line. What follows is still being written, or was never acknowledged. */
  #linesEnd = 0;

  private constructor(folder: Folder, file: number) {
    this.#folder = folder;
    this.#reader = file;
    try {
      this.id = folder.fs.statOpen(file).id;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  static open(folder: Folder): Journal | undefined {
    const file = folder.openToRead(JOURNAL);
    return file === undefined ? undefined : new Journal(folder, file);
  }

  /** Like the other writes, this needs the store's lock. */
  static create(folder: Folder, base: string): Journal {
    folder.using(folder.openToWrite(JOURNAL, "create"), (file) => folder.write(file, `${JSON.stringify({ base })}\n`));
    return new Journal(folder, folder.fs.open(folder.path(JOURNAL), "read"));
  }

  get isTorn(): boolean {
    return this.#linesEnd < this.bytes;
  }

  /** The patches added since the last call. A damaged line is passed over. */
  readNew(): RowPatch[] {
    const start = this.#linesEnd;
    const end = Math.max(start, this.#folder.fs.statOpen(this.#reader).bytes);
    const added = this.#folder.read(this.#reader, start, end);
    const patches: RowPatch[] = [];
    let from = 0;
    for (let to = added.indexOf(NEWLINE); to >= 0; from = to + 1, to = added.indexOf(NEWLINE, from)) {
      const line = parseObject(decodeUtf8(added, from, to)) ?? {};
      if (isPatch(line)) patches.push(line);
      this.base ??= line.base;
      this.replaced = line.replaced ?? this.replaced;
    }
    this.#linesEnd = start + from;
    this.bytes = start + added.length;
    return patches;
  }

  append(line: string): void {
    this.#writer ??= this.#folder.openToWrite(JOURNAL, "append");
    this.bytes += this.#folder.write(this.#writer, `${line}\n`);
    this.#linesEnd = this.bytes;
  }

  /** If we die before the file is gone, this stops a replay from undoing later edits. It is safe to lose. */
  markFolded(replaced: string): void {
    tryTo(() => this.append(`\n${JSON.stringify({ replaced })}`));
  }

  close(): void {
    for (const file of [this.#reader, this.#writer]) {
      if (file !== undefined) tryTo(() => this.#folder.fs.close(file));
    }
  }
}
