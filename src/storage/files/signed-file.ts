import { lazy } from "../../shared/memo.js";
import { byteLength } from "../../shared/platform/bytes.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { tryTo, unless } from "./failures.js";
import type { FileStat } from "./file-system.js";
import type { Folder } from "./folder.js";
import { thisProcess } from "./processes.js";

/** Tells this copy of the module from others in the process, such as a worker thread's. */
export const instance: () => string = lazy(randomUUID);
/** Further files are closed at once, and cost a read to recognise. */
const MAX_OPEN_FILES = 64;
/** Renewals closer together than this, and than a hundredth of the lease, count as one. */
const MAX_RENEWAL_GAP_MS = 10;

let openFiles = 0;
let tokenCount = 0;
let ownerFields: string | undefined;

/** A time that `touch` has set reads back with a rounding error. */
const isSame = (a: FileStat, b: FileStat): boolean =>
  a.id === b.id && a.bytes === b.bytes && Math.abs(a.modifiedAt - b.modifiedAt) < 0.01;

/** The content of a lock: a file that names this process. Its modification time is that of the last renewal. */
export class SignedFile {
  readonly token = `${instance()}.${++tokenCount}`;
  readonly #folder: Folder;
  readonly #text: string;
  #renewedAt = Date.now();
  /** While the file is open no other can have its inode, so a `stat` is enough to recognise it. */
  #open: { file: number; stat?: FileStat } | undefined;

  private constructor(folder: Folder) {
    this.#folder = folder;
    ownerFields ??= JSON.stringify(thisProcess()).slice(1, -1);
    this.#text = `{${ownerFields},"token":"${this.token}"}\n`;
  }

  /** `undefined` if the name is taken. */
  static create(folder: Folder, name: string): SignedFile | undefined {
    const signed = new SignedFile(folder);
    const file = unless("EEXIST", () => folder.openToWrite(name, "create"));
    if (file === undefined) return undefined;
    signed.#open = { file };
    openFiles++;
    try {
      folder.write(file, signed.#text);
      if (openFiles > MAX_OPEN_FILES) signed.close();
      else signed.#open.stat = folder.fs.statOpen(file);
      return signed;
    } catch (error) {
      tryTo(() => signed.close());
      tryTo(() => folder.remove(name));
      throw error;
    }
  }

  isAt(name: string): boolean {
    const stat = this.#open && this.#folder.stat(name);
    if (stat && this.#open?.stat && isSame(stat, this.#open.stat)) return true;
    if (this.#folder.readText(name, byteLength(this.#text)) !== this.#text) return false;
    if (this.#open) this.#open.stat = stat;
    return true;
  }

  renew(name: string, staleMs: number): void {
    const now = Date.now();
    if (Math.abs(now - this.#renewedAt) <= Math.min(MAX_RENEWAL_GAP_MS, staleMs / 100)) return;
    this.#folder.fs.touch(this.#folder.path(name), now);
    this.#renewedAt = now;
    if (this.#open?.stat) this.#open.stat = { ...this.#open.stat, modifiedAt: now };
  }

  /** Shows that the process lives, without extending the lease. */
  heartbeat(name: string): void {
    this.#folder.fs.touch(this.#folder.path(name), this.#renewedAt);
  }

  close(): void {
    if (!this.#open) return;
    const { file } = this.#open;
    this.#open = undefined;
    openFiles--;
    this.#folder.fs.close(file);
  }
}
