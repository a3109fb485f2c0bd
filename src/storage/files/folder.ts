import { allocateBytes, decodeUtf8, encodeUtf8 } from "../../shared/platform/bytes.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import { dirname, sep } from "../../shared/platform/path.js";
import { causedBy, tryTo, unless, withCodedErrors } from "./failures.js";
import type { FileStat, FileSystem } from "./file-system.js";
import { Flushes } from "./flushes.js";
import { isTempName, newTempName } from "./names.js";
import { retryRename } from "./retry-rename.js";

const WRITE_BATCH_CHARS = 256 * 1024;
const MOST_PATHS = 256;
export const TEMP_LIFETIME_MS = 5 * 60_000;

/** Differs after any change to the file, and survives a rename. */
export function versionOf(stat: FileStat | undefined): string {
  return stat ? `${stat.id}:${stat.bytes}:${stat.modifiedAt}` : "missing";
}

/** Whole reads, whole writes and durability in one folder, built from the primitives of a `FileSystem`. */
export class Folder {
  readonly fs: FileSystem;
  readonly dir: string;
  /** A turn uses the same few paths some 50 times, and V8 has to copy a newly joined string before each system call. */
  readonly #paths = new Map<string, string>();
  readonly #flushes = new Flushes();
  /** Folders that hold the name of one that we made, until that name is durable. */
  readonly #unsyncedParents = new Set<string>();

  constructor(fs: FileSystem, dir: string) {
    this.fs = withCodedErrors(fs, dir);
    this.dir = dir;
  }

  path(name: string): string {
    const known = this.#paths.get(name);
    if (known) return known;
    if (this.#paths.size >= MOST_PATHS) this.#paths.clear();
    const path = this.dir + sep + name;
    this.#paths.set(name, path);
    return path;
  }

  stat(name: string): FileStat | undefined {
    return this.fs.stat(this.path(name));
  }

  openToRead(name: string): number | undefined {
    return unless("ENOENT", () => this.fs.open(this.path(name), "read"));
  }

  /** Makes the folder if it is missing. */
  openToWrite(name: string, mode: "append" | "create"): number {
    const file = unless("ENOENT", () => this.fs.open(this.path(name), mode));
    if (file !== undefined) return file;
    const topmost = this.fs.makeDir(this.dir);
    for (let dir = this.dir; topmost && dir.length >= topmost.length && dir !== dirname(dir); dir = dirname(dir)) {
      this.#unsyncedParents.add(dirname(dir));
    }
    return this.fs.open(this.path(name), mode);
  }

  /** Closes the file after `use`. */
  using<T>(file: number, use: (file: number) => T): T {
    try {
      return use(file);
    } finally {
      this.fs.close(file);
    }
  }

  /** The bytes from `start` up to `end`, or up to the end of the file if that comes first. */
  read(file: number, start: number, end: number): Uint8Array {
    return this.fill(allocateBytes(end - start), file, start);
  }

  /** The part of `buffer` that the file could fill. */
  fill(buffer: Uint8Array, file: number, start: number): Uint8Array {
    let filled = 0;
    while (filled < buffer.length) {
      const count = this.fs.read(file, filled ? buffer.subarray(filled) : buffer, start + filled);
      if (count === 0) return buffer.subarray(0, filled);
      filled += count;
    }
    return buffer;
  }

  /** Without `maxBytes`, the whole file. */
  readText(name: string, maxBytes?: number): string | undefined {
    const file = this.openToRead(name);
    if (file === undefined) return undefined;
    return this.using(file, () => decodeUtf8(this.read(file, 0, maxBytes ?? this.fs.statOpen(file).bytes)));
  }

  /** Gives the number of bytes. */
  write(file: number, text: string): number {
    const bytes = encodeUtf8(text);
    for (let done = 0; done < bytes.length; ) done += this.fs.write(file, done ? bytes.subarray(done) : bytes);
    return bytes.length;
  }

  remove(name: string): void {
    unless("ENOENT", () => this.fs.remove(this.path(name)));
  }

  /**
   * Puts a complete, flushed file in place of `name`; `syncNames` then makes that durable. `check` runs as the work
   * goes on and at the last moment, and may throw to leave everything as it was.
   */
  async replace(name: string, pieces: Iterable<string> | AsyncIterable<string>, check: () => void): Promise<FileStat> {
    const temp = newTempName();
    const file = this.openToWrite(temp, "create");
    try {
      await this.#stream(file, pieces, check).finally(() => this.fs.close(file));
      // Inodes are reused and the kernel's clock is coarse, so two quick replacements could otherwise look alike.
      this.fs.touch(this.path(temp), Math.max(Date.now(), (this.stat(name)?.modifiedAt ?? 0) + 1));
      await this.#flushes.run(this.path(temp), this.fs.sync);
      const stat = this.using(this.fs.open(this.path(temp), "read"), (written) => this.fs.statOpen(written));
      await retryRename(() => {
        check();
        this.fs.rename(this.path(temp), this.path(name));
      });
      return stat;
    } catch (error) {
      tryTo(() => this.remove(temp));
      throw error;
    }
  }

  async #stream(file: number, pieces: Iterable<string> | AsyncIterable<string>, check: () => void): Promise<void> {
    let batch = "";
    for await (const piece of pieces) {
      batch += piece;
      if (batch.length < WRITE_BATCH_CHARS) continue;
      this.write(file, batch);
      batch = "";
      await yieldToLoop();
      check();
    }
    this.write(file, batch);
  }

  /** Does nothing if the file is missing. */
  async syncContent(name: string): Promise<void> {
    try {
      await this.#flushes.run(this.path(name), this.fs.sync);
    } catch (error) {
      if (!causedBy(error, "ENOENT")) throw error;
    }
  }

  async syncNames(): Promise<void> {
    for (const dir of [...this.#unsyncedParents, this.dir]) {
      await this.#flushes.run(dir, this.fs.syncDir).catch((error) => {
        // Some file systems, such as network shares, cannot flush a folder. Its names are as durable as they can be.
        if (!causedBy(error, "EINVAL") && !causedBy(error, "ENOTSUP")) throw error;
      });
      this.#unsyncedParents.delete(dir);
    }
  }

  /** Removes the temporary files of writers that died. */
  async sweep(): Promise<void> {
    for (const name of (await this.fs.list(this.dir)).filter(isTempName)) {
      const stat = this.stat(name);
      if (stat && Date.now() - stat.modifiedAt > TEMP_LIFETIME_MS) this.remove(name);
    }
  }
}
